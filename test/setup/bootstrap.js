// Readies a checkout for `npm start` and `npm test`: dependencies, the build and the pinned agent CLIs. Each step does
// nothing where its result is current. It imports no package, since it runs before any is installed.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { installHarness } from '../adapters/harness/packages/install.js';
import { installAgents } from '../agents/install.js';
import { installOlderAgents } from '../agents/older/install.js';
import { installTypeDoc } from '../docs/api/install.js';
import { build } from './build.js';
import { checkout } from './checkout.js';
import { isInstalled } from './is-installed.js';

const IN_CHECKOUT = { cwd: checkout, stdio: ['ignore', 2, 2] };

try {
  if (process.platform === 'win32') throw new Error('Reins does not run on Windows itself. Use WSL.');
  // SQLite's compiler keeps one core busy, so the agents are installed meanwhile.
  const dependencies = isInstalled(checkout) ? undefined : installDependencies();
  const claudeOnly = process.argv.includes('--claude-only');
  if (!process.argv.includes('--no-agents')) {
    installAgents({ claudeOnly });
    if (!claudeOnly) installOlderAgents();
    if (!claudeOnly) installHarness();
    if (!claudeOnly) installTypeDoc();
  }
  if (dependencies && (await dependencies)[0] !== 0) throw new Error('`npm ci` failed. Mend the errors above.');
  if (!sqliteLoads()) {
    console.error('Building SQLite for this version of Node...');
    execFileSync('npm', ['rebuild', 'better-sqlite3', '--ignore-scripts=false'], IN_CHECKOUT);
  }
  build();
} catch (error) {
  console.error(`\nThe checkout could not be set up. ${error.message}`);
  process.exitCode = 1;
}

/** Resolves with npm's exit code, first in a list. */
function installDependencies() {
  console.error('Installing dependencies (once; up to two minutes if SQLite has to be compiled)...');
  return once(spawn('npm', ['ci', '--include=dev', '--no-audit', '--no-fund'], IN_CHECKOUT), 'exit');
}

/** The addon is missing after an install without scripts, and one built for another Node does not load. */
function sqliteLoads() {
  const probe = "new (require('better-sqlite3'))(':memory:')";
  return spawnSync(process.execPath, ['--input-type=commonjs', '--eval', probe], { cwd: checkout }).status === 0;
}
