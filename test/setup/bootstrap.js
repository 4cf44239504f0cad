// Readies a checkout for `npm start` and `npm test`: dependencies, the build and the pinned agent CLIs. Each step does
// nothing where its result is current. It imports no package, since it runs before any is installed.
import { execFileSync, spawnSync } from 'node:child_process';
import { installHarness } from '../adapters/harness/packages/install.js';
import { installAgents } from '../agents/install.js';
import { installOlderAgents } from '../agents/older/install.js';
import { build } from './build.js';
import { checkout } from './checkout.js';
import { isInstalled } from './is-installed.js';

try {
  if (process.platform === 'win32') throw new Error('Reins does not run on Windows itself. Use WSL.');
  if (!isInstalled(checkout)) {
    console.error('Installing dependencies (once; up to two minutes if SQLite has to be compiled)...');
    npm('ci', '--include=dev', '--no-audit', '--no-fund');
  }
  if (!sqliteLoads()) {
    console.error('Building SQLite for this version of Node...');
    npm('rebuild', 'better-sqlite3', '--ignore-scripts=false');
  }
  build();
  const claudeOnly = process.argv.includes('--claude-only');
  if (!process.argv.includes('--no-agents')) {
    installAgents({ claudeOnly });
    if (!claudeOnly) installOlderAgents();
    if (!claudeOnly) installHarness();
  }
} catch (error) {
  console.error(`\nThe checkout could not be set up. ${error.message}`);
  process.exitCode = 1;
}

function npm(...args) {
  execFileSync('npm', args, { cwd: checkout, stdio: ['ignore', 2, 2] });
}

/** The addon is missing after an install without scripts, and one built for another Node does not load. */
function sqliteLoads() {
  const probe = "new (require('better-sqlite3'))(':memory:')";
  return spawnSync(process.execPath, ['--input-type=commonjs', '--eval', probe], { cwd: checkout }).status === 0;
}
