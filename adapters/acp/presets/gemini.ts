import { ReinsError } from '../../../machines/contract/index.js';
import { type PresetOptions, presetOptions } from '../options.js';
import type { Preset } from '../preset.js';
import { GOOGLE_LOGIN } from './gemini-login.js';
import { checkServerOptions } from './gemini-mcp-servers.js';
import { fileNamesIn } from './gemini-owner-settings.js';
import { checkArguments } from './gemini-policy.js';
import { GEMINI } from './programs.js';

/** Gemini CLI in its ACP mode. It is served no files: with that, it cannot create one. */
export const gemini: Preset<PresetOptions> = {
  kind: 'acp:gemini',
  program: GEMINI,
  credentials: [{ auth: 'apiKey', via: 'GEMINI_API_KEY' }],
  home: { variables: ['GEMINI_CLI_HOME'], login: { folder: '.gemini', file: GOOGLE_LOGIN, command: GEMINI.command } },
  isOwnKey: (name) => /^(GEMINI|GOOGLE)_API_KEY$/.test(name),
  reportsNoCost: true,
  capabilities: {
    resume: 'native',
    fork: 'emulated',
    storeConversation: 'emulated',
    rewind: 'emulated',
    permissions: 'native',
    confinedReads: 'native',
    rules: 'emulated',
    denyReason: 'emulated',
    questions: 'unsupported',
    turnModel: 'native',
    listModels: 'native',
    systemPrompt: 'emulated',
    images: 'native',
    hostTools: 'native',
    mcp: 'native',
    skills: 'native',
    usage: 'native',
    subscriptionGuard: 'unsupported',
  },
  instructionFiles: ['GEMINI.md'],
  instructionSettings: {
    inFolder: ['.gemini/settings.json'],
    inHome: ['.gemini/settings.json', '/etc/gemini-cli/settings.json', '/etc/gemini-cli/system-defaults.json'],
    globsIn: async (text) => fileNamesIn(text),
  },
  settingsNames: ['.gemini', '.geminiignore'],
  hidesOnlyPrivatePaths: true,
  unaskedTools: ['activate_skill', 'glob', 'grep_search', 'list_directory'],
  providerOptions: presetOptions,
  check(settings) {
    if (typeof settings.auth === 'object' && !('apiKey' in settings.auth)) {
      throw new ReinsError('unsupported', `Gemini CLI takes no such auth. Pass { apiKey } or 'inherit'.`);
    }
    checkServerOptions(settings);
    checkArguments(settings);
  },
  prepare: async (...args) => (await import('./gemini-launch.js')).prepareGemini(...args),
};
