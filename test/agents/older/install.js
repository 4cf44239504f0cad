// Installs older releases of the agent CLIs on demand. It imports no package, so it runs in a fresh clone.
import { execFileSync } from 'node:child_process';
import { lstatSync, mkdirSync, readFileSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isInstalled } from '../../setup/is-installed.js';
import { agentPath } from '../install.js';

const folder = import.meta.dirname;
const modules = join(folder, 'node_modules');

/** The kinds that have an older release here. */
export const OLDER_KINDS = ['claude', 'codex', 'pi', 'opencode', 'acp:gemini', 'acp:claude-code', 'acp:codex'];

/** Installs the releases unless those of the lockfile are there already. The pinned CLIs come first. */
export function installOlderAgents() {
  if (!isInstalled(folder)) {
    console.error('Installing older agent CLIs into test/agents/older/ (once, about 2.3 GB)...');
    // As for the pinned ones, `npm ci` would refuse the lockfile.
    const args = ['install', '--no-save', '--include=optional', '--ignore-scripts', '--no-audit', '--no-fund'];
    execFileSync('npm', [...args, '--loglevel=error'], { cwd: folder, stdio: ['ignore', 2, 2] });
  }
  rmSync(join(modules, '.commands'), { recursive: true, force: true });
  mkdirSync(join(modules, '.commands'));
  for (const kind of OLDER_KINDS) copyCommand(agentPath(kind), commandOf(kind));
  // The Claude Code that this claude-agent-acp brings lacks options that Reins needs, so it gets the older one here.
  const adapter = commandOf('acp:claude-code');
  const choice = `export CLAUDE_CODE_EXECUTABLE="$(dirname "$0")/${basename(commandOf('claude'))}"`;
  writeFileSync(adapter, readFileSync(adapter, 'utf8').replace('\n', `\n${choice}\n`));
}

/** The path of a kind's older CLI. Throws if it is not installed. */
export function olderAgentPath(kind) {
  if (!isInstalled(folder))
    throw new Error('The older agent CLIs are not installed. Run: node test/setup/bootstrap.js');
  return commandOf(kind);
}

function commandOf(kind) {
  return join(modules, '.commands', basename(agentPath(kind)));
}

/** An older CLI starts as the pinned one does, by a link or a script, from the same package in this folder. */
function copyCommand(pinned, older) {
  const redirect = (text) => text.replace('/node_modules/@', '/older/node_modules/@');
  if (lstatSync(pinned).isSymbolicLink()) symlinkSync(redirect(readlinkSync(pinned)), older);
  else writeFileSync(older, redirect(readFileSync(pinned, 'utf8')), { mode: 0o755 });
}
