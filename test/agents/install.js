// Installs the pinned agent CLIs on demand. It has no dependencies, so it also runs before `npm install`.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const script = fileURLToPath(import.meta.url);
const folder = join(script, '..');
const modules = join(folder, 'node_modules');
const stamp = join(modules, '.installed');

/** Each kind's command, and the one script of its package that must run to put the command in place. */
const AGENTS = {
  claude: { command: '.bin/claude', setup: '@anthropic-ai/claude-code/install.cjs' },
};

/** Installs the CLIs unless those of the lockfile are there already. Throws if any cannot be installed. */
export function installAgents() {
  if (isCurrent()) return;
  console.error('Installing the pinned agent CLIs into test/agents/ (once, about 330 MB)...');
  // Output goes to stderr, so that a caller's stdout stays its own.
  const options = { cwd: folder, stdio: ['ignore', 2, 2] };
  try {
    execFileSync('npm', ['ci', '--ignore-scripts', '--include=optional', '--no-audit', '--no-fund'], options);
    for (const { command, setup } of Object.values(AGENTS)) {
      execFileSync(process.execPath, [join(modules, setup)], options);
      execFileSync(join(modules, command), ['--version'], {
        ...options,
        env: { PATH: process.env.PATH, HOME: modules },
      });
    }
  } catch (cause) {
    throw new Error(`The pinned agent CLIs could not be installed. Mend the cause above and run: node ${script}`, {
      cause,
    });
  }
  writeFileSync(stamp, wanted());
}

/** The path of a kind's pinned CLI. Throws if it is not installed. */
export function agentPath(kind) {
  if (!Object.hasOwn(AGENTS, kind)) throw new Error(`No CLI is pinned for "${kind}". Add it to ${script}.`);
  if (!isCurrent()) throw new Error(`The pinned agent CLIs are not installed. Run: node ${script}`);
  return join(modules, AGENTS[kind].command);
}

function isCurrent() {
  return existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted();
}

function wanted() {
  const lockfile = readFileSync(join(folder, 'package-lock.json'));
  return `${process.platform} ${process.arch} ${createHash('sha256').update(lockfile).digest('hex')}`;
}

/** Vitest's `globalSetup` hook, which installs once before the workers start. */
export const setup = installAgents;

if (process.argv[1] && existsSync(process.argv[1]) && realpathSync(process.argv[1]) === script) installAgents();
