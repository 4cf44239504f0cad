import { relative } from 'node:path';
import type { WorkingTree } from './git-paths.js';
import { isUnseen, isWithin, type Mount } from './mounts.js';
import { quote } from './shell-words.js';

/** The parts of a working tree that a sandbox does not show. Each is some pathspecs, quoted for a shell. */
export function unseenParts({ top, gitDir }: WorkingTree, mounts: readonly Mount[]): string[] {
  const paths = [...new Set([top, ...mounts.map(({ path }) => path)])].filter(
    (path) => isWithin(top, path) && !isWithin(gitDir, path),
  );
  const shown = paths.filter((path) => !isUnseen(mounts, path));
  return paths
    .filter((path) => isUnseen(mounts, path))
    .map((path) =>
      quote(
        `:(top,literal)${relative(top, path)}`,
        ...shown
          .filter((inner) => isWithin(path, inner))
          .map((inner) => `:(top,literal,exclude)${relative(top, inner)}`),
      ),
    );
}
