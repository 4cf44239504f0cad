import { relative, sep } from 'node:path';
import type { Files } from '../../machines/contract/index.js';

const MAX_BYTES = 1024 * 1024;

/**
 * The text of a regular file of up to 1 MiB whose real path is under `root`, itself a real path. Anything else gives
 * `undefined`: a repository chooses these paths, and they may lead to a secret or to a pipe that never ends.
 */
export async function readWorkspaceFile(files: Files, path: string, root: string): Promise<string | undefined> {
  const real = await files.realPath(path).catch(() => undefined);
  return real && relative(root, real).split(sep)[0] !== '..' ? files.read(real, MAX_BYTES) : undefined;
}
