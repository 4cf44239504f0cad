import { readFileSync, realpathSync, statSync } from 'node:fs';
import { relative, sep } from 'node:path';

const MAX_BYTES = 1024 * 1024;

/**
 * The text of a regular file of up to 1 MiB whose real path is under `root`, itself a real path. Anything else gives
 * `undefined`: a repository chooses these paths, and they may lead to a secret or to a pipe that never ends.
 */
export function readWorkspaceFile(path: string, root: string): string | undefined {
  try {
    const real = realpathSync(path);
    const stats = statSync(real);
    const inside = relative(root, real).split(sep)[0] !== '..';
    return inside && stats.isFile() && stats.size <= MAX_BYTES ? readFileSync(real, 'utf8') : undefined;
  } catch {
    return undefined;
  }
}
