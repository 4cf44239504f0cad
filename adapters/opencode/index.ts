import type { Adapter } from '../../machines/adapter.js';
import { OPENCODE } from './launch.js';
import { openOpencode } from './open-opencode.js';
import { checkOptions, type OpencodeOptions, opencodeOptions } from './options.js';

export type { OpencodeModel, OpencodeOptions, OpencodeProviderOptions } from './options.js';

/** opencode 2, driven as a private HTTP server on loopback. */
export const opencodeAdapter: Adapter<OpencodeOptions> = {
  kind: 'opencode',
  program: OPENCODE,
  capabilities: {
    resume: 'native',
    fork: 'native',
    permissions: 'native',
    confinedReads: 'native',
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
  settingsNames: ['.opencode', 'opencode.json', 'opencode.jsonc', '.config/opencode'],
  providerOptions: opencodeOptions,
  check: checkOptions,
  open: openOpencode,
};
