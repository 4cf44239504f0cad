import type { Adapter } from '../../machines/contract/index.js';
import { checkAuthOptions } from './billing-guard.js';
import { refuseBareMode } from './environment.js';
import { CLAUDE_CODE } from './launch.js';
import { type ClaudeOptions, checkRawOptions, checkWidening, claudeOptions, INSTRUCTION_NAMES } from './options.js';
import { PLUGIN_MANIFEST } from './plugins.js';

export type { ClaudeModel, ClaudeProviderOptions } from './options.js';

/** Claude Code, driven over stream-json. */
export const claudeAdapter: Adapter<ClaudeOptions> = {
  kind: 'claude',
  program: CLAUDE_CODE,
  credentials: [
    { auth: 'apiKey', via: 'ANTHROPIC_API_KEY' },
    { auth: 'oauthToken', via: 'CLAUDE_CODE_OAUTH_TOKEN' },
  ],
  home: {
    variables: ['CLAUDE_CONFIG_DIR', 'CLAUDE_SECURESTORAGE_CONFIG_DIR'],
    // A session needs none of this. It lets a person run `claude` in that home without its first-run questions.
    bootstrap: { '.claude.json': '{"hasCompletedOnboarding":true}' },
    merges: ['.claude.json', '.claude/settings.json'],
    login: {
      folder: '.claude',
      file: '.credentials.json',
      variable: ['CLAUDE_SECURESTORAGE_CONFIG_DIR', 'CLAUDE_CONFIG_DIR'],
      command: 'claude auth login',
      refreshToken: { key: 'refreshToken' },
      keychain: 'Claude Code-credentials',
    },
  },
  isOwnKey: (name) => /^(ANTHROPIC_|CLAUDE_|AWS_BEARER_TOKEN_BEDROCK$)/.test(name),
  capabilities: {
    resume: 'native',
    fork: 'emulated',
    storeConversation: 'emulated',
    rewind: 'emulated',
    permissions: 'native',
    confinedReads: 'native',
    rules: 'emulated',
    denyReason: 'native',
    questions: 'native',
    turnModel: 'native',
    systemPrompt: 'native',
    listModels: 'native',
    images: 'native',
    structuredOutput: 'native',
    steer: 'native',
    hostTools: 'native',
    mcp: 'native',
    skills: 'native',
    subagents: 'native',
    background: 'native',
    usage: 'native',
    subscriptionGuard: 'native',
  },
  skillBundleMarker: PLUGIN_MANIFEST,
  describesSkills: true,
  instructionFiles: [...INSTRUCTION_NAMES, '.claude/rules/**/*.md'],
  settingsNames: ['.claude', '.claude.json', '.mcp.json'],
  unaskedTools: ['AskUserQuestion', 'TaskStop'],
  providerOptions: claudeOptions,
  check(settings) {
    checkAuthOptions(settings);
    checkRawOptions(settings);
    checkWidening(settings);
    refuseBareMode(settings.env, 'The env option');
  },
  open: async (settings, host) => (await import('./open.js')).openClaude(settings, host),
};
