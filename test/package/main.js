// The package check: `npm run test:package [-- WRAPPER...]`. It installs the package outside the checkout, which needs
// the network, and then runs checks.js, which needs none, under the wrapper if one is given.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { installAll } from './install.js';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'reins-package-')));
try {
  installAll(root);
  const checks = join(import.meta.dirname, 'checks.js');
  const [command, ...args] = [...process.argv.slice(2), process.execPath, '--test-reporter=spec', checks, root];
  const { status, error } = spawnSync(command, args, { stdio: 'inherit', env: { PATH: process.env.PATH } });
  if (error) throw error;
  process.exitCode = status ?? 1;
} finally {
  rmSync(root, { recursive: true, force: true });
}
