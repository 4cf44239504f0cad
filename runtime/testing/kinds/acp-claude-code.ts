import type { AgentProfile } from '../agent-profile.js';
import { claudeProfile } from './claude.js';

/** Claude Code behind its ACP adapter, on the scripted model. */
export const acpClaudeCodeProfile: AgentProfile = {
  ...claudeProfile,
  answer: undefined,
  fewRetries: { env: { CLAUDE_CODE_MAX_RETRIES: '0' } },
};
