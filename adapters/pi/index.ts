import type { Adapter } from '../../machines/contract/index.js';
import { checkAuthOptions } from './billing-guard.js';
import { isRouting } from './environment.js';
import { PI } from './launch.js';
import { checkModelOptions } from './model-name.js';
import { checkSkillOptions, INSTRUCTION_NAMES, type PiOptions, piOptions } from './options.js';

export type { PiModel } from './model-name.js';
export type { PiProviderOptions } from './options.js';

/** Pi, driven in its RPC mode, with an extension of ours inside it. */
export const piAdapter: Adapter<PiOptions> = {
  kind: 'pi',
  program: PI,
  credentials: [{ auth: 'apiKey', via: 'setRuntimeApiKey' }],
  home: {
    variables: ['PI_CODING_AGENT_DIR', 'PI_CODING_AGENT_SESSION_DIR'],
    merges: ['.pi/agent/settings.json'],
    login: {
      folder: '.pi/agent',
      file: 'auth.json',
      variable: 'PI_CODING_AGENT_DIR',
      command: 'pi auth login',
      refreshToken: { key: 'refresh', except: ['github-copilot', 'google-ai-ultra', 'meta'] },
    },
  },
  isOwnKey: (name) => isRouting(name) || /^(KIMI|(QWEN|XIAOMI)_TOKEN_PLAN\w*)_API_KEY$/.test(name),
  capabilities: {
    resume: 'native',
    fork: 'native',
    storeConversation: 'emulated',
    rewind: 'emulated',
    permissions: 'emulated',
    confinedReads: 'emulated',
    rules: 'emulated',
    denyReason: 'emulated',
    questions: 'emulated',
    turnModel: 'native',
    listModels: 'native',
    systemPrompt: 'native',
    images: 'native',
    structuredOutput: 'native',
    steer: 'native',
    hostTools: 'native',
    mcp: 'native',
    skills: 'native',
    usage: 'native',
    subscriptionGuard: 'emulated',
  },
  instructionFiles: INSTRUCTION_NAMES,
  settingsNames: ['.pi', '.agents'],
  providerOptions: piOptions,
  check(settings) {
    checkAuthOptions(settings);
    checkModelOptions(settings);
    checkSkillOptions(settings);
  },
  open: async (settings, host) => (await import('./open.js')).openPi(settings, host),
};
