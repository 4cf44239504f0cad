import type { Adapter } from '../../machines/adapter.js';
import { OPENCODE } from './launch.js';
import { openOpencode } from './open-opencode.js';
import { checkOptions, type OpencodeOptions, opencodeOptions } from './options.js';

export type { OpencodeOptions, OpencodeProviderOptions } from './options.js';

/** opencode 2, driven as a private HTTP server on loopback. */
export const opencodeAdapter: Adapter<OpencodeOptions> = {
  kind: 'opencode',
  program: OPENCODE,
  capabilities: {
    resume: 'native',
    permissions: 'native',
    confinedReads: 'native',
    denyReason: 'native',
    questions: 'native',
    turnModel: 'native',
    systemPrompt: 'native',
    usage: 'native',
    subscriptionGuard: 'unsupported',
  },
  settingsNames: ['.opencode', 'opencode.json', 'opencode.jsonc', '.config/opencode'],
  providerOptions: opencodeOptions,
  check: checkOptions,
  open: openOpencode,
};
