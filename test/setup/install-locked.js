// It imports no package, so it runs in a fresh clone.
import { execFileSync } from 'node:child_process';
import { isInstalled } from './is-installed.js';

/** Installs the packages of a folder's lockfile, after printing a notice, unless they are there already. */
export function installLocked(folder, notice) {
  if (isInstalled(folder)) return;
  console.error(notice);
  const args = ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  execFileSync('npm', args, { cwd: folder, stdio: ['ignore', 2, 2] });
}
