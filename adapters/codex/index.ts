import type { Adapter } from '../../machines/contract/index.js';
import { requirePorts } from '../executors/ports.js';
import { checkAuthOptions } from './billing-guard.js';
import { CODEX } from './launch.js';
import { type CodexOptions, checkWidening, codexOptions, codexTurnOptions } from './options.js';
import { checkRawConfig } from './raw-config.js';
import { checkRules, closesIfPresent } from './rules.js';

export type { CodexModel, CodexProviderOptions } from './options.js';

/** Codex, driven through `codex app-server`. */
export const codexAdapter: Adapter<CodexOptions> = {
  kind: 'codex',
  program: CODEX,
  credentials: [{ auth: 'apiKey', via: 'account/login/start' }],
  home: {
    variables: ['CODEX_HOME', 'CODEX_SQLITE_HOME'],
    login: {
      folder: '.codex',
      file: 'auth.json',
      variable: 'CODEX_HOME',
      command: 'codex login',
      refreshToken: { key: 'refresh_token' },
    },
  },
  isOwnKey: (name) => /^(OPENAI|CODEX)_/.test(name),
  reportsNoCost: true,
  capabilities: {
    resume: 'native',
    fork: 'native',
    storeConversation: 'emulated',
    rewind: 'native',
    permissions: 'native',
    confinedReads: 'native',
    rules: 'emulated',
    denyReason: 'emulated',
    questions: 'native',
    turnModel: 'native',
    listModels: 'native',
    systemPrompt: 'native',
    images: 'native',
    structuredOutput: 'native',
    steer: 'native',
    hostTools: 'emulated',
    mcp: 'native',
    skills: 'native',
    subagents: 'native',
    background: 'emulated',
    usage: 'native',
    subscriptionGuard: 'native',
  },
  instructionFiles: ['AGENTS.override.md', 'AGENTS.md'],
  instructionSettings: {
    inFolder: ['.codex/config.toml'],
    inHome: ['.codex/config.toml', '/etc/codex/config.toml'],
    globsIn: async (text) => (await import('./instructions.js')).fallbackNamesIn(text),
  },
  settingsNames: ['.codex', '.agents'],
  closesIfPresent,
  hidesOnlyPrivatePaths: true,
  unaskedTools: [
    'view_image',
    'web_search',
    'write_stdin',
    'spawn_agent',
    'send_message',
    'interrupt_agent',
    'wait_agent',
  ],
  providerOptions: codexOptions,
  turnOptions: codexTurnOptions,
  check(settings) {
    checkAuthOptions(settings);
    checkWidening(settings);
    checkRawConfig(settings);
    checkRules(settings);
    if (settings.tools.length > 0) requirePorts(settings, 'A host tool on Codex');
  },
  open: async (settings, host) => (await import('./open.js')).openCodex(settings, host),
};
