// Installs the pinned AI SDK packages on demand. It imports no package, so it runs in a fresh clone.
import { execFileSync } from 'node:child_process';
import { isInstalled } from '../../../setup/is-installed.js';

const folder = import.meta.dirname;

/** Installs the packages unless those of the lockfile are there already. */
export function installHarness() {
  if (isInstalled(folder)) return;
  console.error('Installing the pinned AI SDK harness into test/adapters/harness/packages/ (once, about 0.5 GB)...');
  const args = ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  execFileSync('npm', args, { cwd: folder, stdio: ['ignore', 2, 2] });
}
