import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../setup/checkout.js';

/** Lets the manual's examples find their imports in a folder. */
export function linkPackages(folder) {
  const modules = join(folder, 'node_modules');
  mkdirSync(modules);
  symlinkSync(checkout, join(modules, 'agent-reins'));
  for (const name of ['rxjs', 'xstate', 'zod']) symlinkSync(join(checkout, 'node_modules', name), join(modules, name));
}
