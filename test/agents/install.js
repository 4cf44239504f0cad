// Installs the pinned agent CLIs on demand, and starts none of them. It imports no package, so it runs in a fresh clone.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { installModernNode, MODERN_NODE } from './modern-node.js';

const folder = import.meta.dirname;
const modules = join(folder, 'node_modules');
const commands = join(modules, '.commands');
const stamp = join(modules, '.installed');
const platform = `${process.platform}-${process.arch}`;

/** Each kind's command, and the program behind it. A `script` runs on the modern Node. */
const AGENTS = {
  claude: { command: 'claude', binary: `@anthropic-ai/claude-code-${platform}/claude` },
  codex: { command: 'codex', script: '@openai/codex/bin/codex.js' },
  pi: { command: 'pi', script: '@earendil-works/pi-coding-agent/dist/bundle/cli.js' },
  opencode: { command: 'opencode', binary: `@opencode/cli-${platform}/bin/opencode` },
  'acp:gemini': { command: 'gemini', script: '@google/gemini-cli/bundle/gemini.js' },
  'acp:claude-code': { command: 'claude-agent-acp', script: '@agentclientprotocol/claude-agent-acp/dist/index.js' },
  'acp:codex': { command: 'codex-acp', script: '@agentclientprotocol/codex-acp/dist/index.js' },
};

/** Spares a process that lives for a second or two its many small garbage collections and its optimiser. */
const SHORT_LIVED = '--min-semi-space-size=64 --max-semi-space-size=64 --max-opt=1';

/** The Node 24 that a full install brings. */
export const modernNode = join(modules, '.node', 'bin', 'node');

/**
 * Installs the CLIs unless those of the lockfile are there already. Throws if any cannot be installed.
 * With `claudeOnly` it leaves out the rest, which are the package's development dependencies.
 */
export function installAgents({ claudeOnly = false } = {}) {
  if (holds('all') || (claudeOnly && holds('claude'))) return;
  console.error(`Installing the pinned agent CLIs into test/agents/ (once, about ${claudeOnly ? 0.3 : 2.3} GB)...`);
  try {
    const scope = claudeOnly ? '--omit=dev' : '--include=dev';
    rmSync(modules, { recursive: true, force: true });
    // `npm ci` refuses a lockfile that lacks one of opencode's optional builds. This follows the lockfile all the same.
    const args = ['install', '--no-save', scope, '--include=optional', '--ignore-scripts', '--no-audit', '--no-fund'];
    // Output goes to stderr, so that a caller's stdout stays its own.
    execFileSync('npm', [...args, '--loglevel=error'], { cwd: folder, stdio: ['ignore', 2, 2] });
    if (!claudeOnly) installModernNode(dirname(dirname(modernNode)));
    mkdirSync(commands);
    for (const agent of claudeOnly ? [AGENTS.claude] : Object.values(AGENTS)) addCommand(agent);
  } catch (cause) {
    throw new Error(`The pinned agent CLIs could not be installed: ${cause.message}`, { cause });
  }
  writeFileSync(stamp, stampFor(claudeOnly ? 'claude' : 'all'));
}

/** The path of a kind's pinned CLI. Throws if it is not installed. */
export function agentPath(kind) {
  if (!Object.hasOwn(AGENTS, kind)) throw new Error(`No CLI is pinned for "${kind}". Add it in ${folder}.`);
  if (!holds('all')) throw new Error('The pinned agent CLIs are not installed. Run: node test/setup/bootstrap.js');
  return join(commands, AGENTS[kind].command);
}

function addCommand({ command, binary, script }) {
  const program = join(modules, binary ?? script);
  accessSync(program, binary ? constants.X_OK : constants.R_OK);
  if (binary) return symlinkSync(program, join(commands, command));
  // Every test gives its CLI a new home, so without a shared cache each start compiles the whole bundle.
  const [cache, node, file] = [join(modules, '.compiled'), modernNode, program].map(
    (word) => `'${word.replaceAll("'", "'\\''")}'`,
  );
  writeFileSync(
    join(commands, command),
    `#!/bin/sh\nNODE_COMPILE_CACHE=${cache} exec ${node} ${SHORT_LIVED} ${file} "$@"\n`,
    {
      mode: 0o755,
    },
  );
}

function holds(scope) {
  return existsSync(stamp) && readFileSync(stamp, 'utf8') === stampFor(scope);
}

/** The commands hold absolute paths, so a checkout that has moved installs again. */
function stampFor(scope) {
  const recipe = createHash('sha256');
  for (const name of ['package-lock.json', 'install.js']) recipe.update(readFileSync(join(folder, name)));
  return [scope, platform, MODERN_NODE, recipe.digest('hex'), realpathSync(modules)].join(' ');
}
