import { join, sep } from 'node:path';
import { ASK_KIND } from '../machines/contract/index.js';
import type { SessionInfo } from './store.js';

/** See `SessionFilter.within`. */
export function liesWithin({ kind, cwd, sourceCwd = cwd }: SessionInfo, folders: string[]): boolean {
  return kind === ASK_KIND || folders.some((folder) => join(sourceCwd, sep).startsWith(join(folder, sep)));
}
