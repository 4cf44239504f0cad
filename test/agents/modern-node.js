// Some agents need Node 22 or later, while Reins and its tests run on Node 20 too.
import { execFileSync, spawnSync } from 'node:child_process';

export const MODERN_NODE = '24.16.0';

/** Installs that version of Node as `folder/bin/node`. */
export function installModernNode(folder) {
  // conda-forge builds Node from source. npm's `node` is a third party's repackaging, for machines without micromamba.
  const [command, ...args] =
    spawnSync('micromamba', ['--version']).status === 0
      ? [
          'micromamba',
          'create',
          '-yq',
          '-p',
          folder,
          '--override-channels',
          '-c',
          'conda-forge',
          `nodejs=${MODERN_NODE}`,
        ]
      : ['npm', 'install', '--global', '--prefix', folder, '--allow-scripts=node', `node@${MODERN_NODE}`];
  execFileSync(command, args, { stdio: ['ignore', 2, 2] });
}
