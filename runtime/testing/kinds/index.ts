import { ReinsError } from '../../index.js';
import type { AgentProfile } from '../agent-profile.js';
import { acpClaudeCodeProfile } from './acp-claude-code.js';
import { acpCodexProfile } from './acp-codex.js';
import { acpGeminiProfile } from './acp-gemini.js';
import { claudeProfile } from './claude.js';
import { codexProfile } from './codex.js';
import { opencodeProfile } from './opencode.js';
import { piProfile } from './pi.js';

const PROFILES = new Map<string, AgentProfile>([
  ['claude', claudeProfile],
  ['codex', codexProfile],
  ['pi', piProfile],
  ['opencode', opencodeProfile],
  ['acp:gemini', acpGeminiProfile],
  ['acp:claude-code', acpClaudeCodeProfile],
  ['acp:codex', acpCodexProfile],
]);

/** The profile of a built-in kind, whose `tools` let one script serve every agent. */
export function agentProfile(kind: string): AgentProfile {
  const profile = PROFILES.get(kind);
  if (profile) return profile;
  throw new ReinsError('unknown_agent', `"${kind}" has no profile. Use one of: ${[...PROFILES.keys()].join(', ')}.`);
}
