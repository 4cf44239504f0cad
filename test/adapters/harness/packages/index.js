// The pinned packages, for a host on Node 24.
import { registerHooks } from 'node:module';

export { HarnessAgent } from '@ai-sdk/harness/agent';
export { createPi } from '@ai-sdk/harness-pi';
export { createJustBashSandbox } from '@ai-sdk/sandbox-just-bash';
export { z } from 'zod';

// The checkout's SQLite addon fits only the Node that installed it. The one pinned here fits any.
const url = import.meta.resolve('better-sqlite3');
registerHooks({
  resolve: (name, context, next) => (name === 'better-sqlite3' ? { url, shortCircuit: true } : next(name, context)),
});
