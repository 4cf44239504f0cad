import type { Adapter } from '../../machines/contract/index.js';
import { OPENCODE } from './launch.js';
import { checkOptions, KEY_VARIABLE, type OpencodeOptions, opencodeOptions } from './options.js';

export type { OpencodeModel, OpencodeProviderOptions } from './options.js';

/** opencode 2, driven as a private HTTP server on loopback. */
export const opencodeAdapter: Adapter<OpencodeOptions> = {
  kind: 'opencode',
  program: OPENCODE,
  credentials: [
    { auth: 'apiKey', via: KEY_VARIABLE },
    { auth: 'credential', via: 'opencode auth export' },
  ],
  // Its logins are rows in the database of its conversations, so there is no file to lend.
  home: { variables: ['OPENCODE_CONFIG', 'OPENCODE_CONFIG_DIR', 'OPENCODE_DB', 'OPENCODE_TEST_HOME'] },
  isOwnKey: (name) => /^(ANTHROPIC|OPENAI|GEMINI|GOOGLE_GENERATIVE_AI|OPENROUTER|OPENCODE)_API_KEY$/.test(name),
  capabilities: {
    resume: 'native',
    fork: 'native',
    storeConversation: 'emulated',
    rewind: 'native',
    permissions: 'native',
    confinedReads: 'native',
    rules: 'emulated',
    denyReason: 'native',
    questions: 'native',
    turnModel: 'native',
    listModels: 'native',
    systemPrompt: 'native',
    images: 'native',
    steer: 'native',
    hostTools: 'native',
    mcp: 'native',
    skills: 'native',
    subagents: 'native',
    background: 'native',
    usage: 'native',
    subscriptionGuard: 'unsupported',
  },
  instructionFiles: ['AGENTS.md'],
  instructionSettings: {
    inFolder: ['opencode.json', 'opencode.jsonc', '.opencode/opencode.json', '.opencode/opencode.jsonc'],
    inHome: ['.config/opencode/opencode.json', '.config/opencode/opencode.jsonc'],
    variable: 'OPENCODE_CONFIG_CONTENT',
    globsIn: async (text) => (await import('./instructions.js')).globsIn(text),
  },
  settingsNames: ['.opencode', 'opencode.json', 'opencode.jsonc', '.config/opencode'],
  unaskedTools: ['question', 'skill', 'subagent', 'todowrite'],
  providerOptions: opencodeOptions,
  check: checkOptions,
  open: async (settings, host) => (await import('./open.js')).openOpencode(settings, host),
};
