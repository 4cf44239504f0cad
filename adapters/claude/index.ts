import type { Adapter } from '../../machines/adapter.js';
import { checkAuthOptions } from './billing-guard.js';
import { refuseBareMode } from './environment.js';
import { CLAUDE_CODE } from './launch.js';
import { openClaude } from './open-claude.js';
import { type ClaudeOptions, checkWidening, claudeOptions } from './options.js';

export type { ClaudeOptions, ClaudeProviderOptions } from './options.js';

/** Claude Code, driven over stream-json. */
export const claudeAdapter: Adapter<ClaudeOptions> = {
  kind: 'claude',
  program: CLAUDE_CODE,
  capabilities: {
    resume: 'native',
    permissions: 'native',
    confinedReads: 'native',
    denyReason: 'native',
    questions: 'native',
    turnModel: 'native',
    systemPrompt: 'native',
    usage: 'native',
    subscriptionGuard: 'native',
  },
  settingsNames: ['.claude', '.claude.json', '.mcp.json'],
  providerOptions: claudeOptions,
  check(settings) {
    checkAuthOptions(settings);
    checkWidening(settings);
    refuseBareMode(settings.env, 'The env option');
  },
  open: openClaude,
};
