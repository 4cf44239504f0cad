import { isIPv6 } from 'node:net';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Handler, WorktreePolicy } from '../../http/index.js';
import { PERMISSION_MODES, type PermissionMode } from '../../index.js';
import { openRuntime } from '../open-runtime.js';
import { kindsWith, runService } from '../run-service.js';
import type { Screen } from '../screen.js';
import { repeatable, setupOptions, type WorktreeFlags } from '../worktree-flags.js';
import { type About, checkAuth, define, MODES_HELP } from './define.js';

interface ServeFlags extends WorktreeFlags {
  worktrees?: boolean;
  allowExec?: string[];
  allowBranch?: string[];
  sandboxWorktrees?: boolean;
  port: number;
  host?: string;
  root?: string[];
  maxPermissions: PermissionMode;
  manageAgents?: boolean;
  continueWaiting?: boolean;
  allowHost?: string[];
  allowOrigin?: string[];
  auth?: 'subscription' | 'inherit';
  store?: string;
}

const ABOUT: About = {
  summary: 'serve the HTTP API and the web console',
  description: 'Serve the HTTP API and the web console. The address of the API goes to stdout, and all else to stderr.',
  notes: `Clients send "Authorization: Bearer TOKEN". The token is REINS_TOKEN, or else
one that is made at each start and shown. Whoever has it can run commands as you.

${MODES_HELP}`,
  examples: [
    'reins serve',
    'reins serve --root ~/code --max-permissions allow-all --manage-agents',
    'curl -H "Authorization: Bearer $REINS_TOKEN" localhost:7346/api/sessions',
  ],
  exitCodes: 'It runs until Ctrl-C, SIGTERM or SIGHUP, and then exits with 0.',
};

/** Adds `reins serve`. */
export function addServeCommand(program: Command): void {
  define(program, 'serve', ABOUT, [
    new Option('--port <number>', 'the port, or 0 for any that is free').argParser(portOf).default(7346),
    repeatable('--root <folder>', 'where sessions may work; repeatable (default: the current folder)'),
    new Option('--max-permissions <mode>', 'the widest mode of a session')
      .choices(PERMISSION_MODES)
      .default('allow-edits'),
    new Option('--manage-agents', 'let clients add, change and remove stored agents'),
    new Option('--worktrees', 'let clients make, share, commit and remove worktrees'),
    ...[
      ...setupOptions(),
      repeatable('--allow-exec <command>', 'a command that clients may run in one; repeatable'),
      repeatable('--allow-branch <prefix>', 'what a branch that they name begins with; repeatable'),
      new Option('--sandbox-worktrees', 'run the commands and the agents there in the sandbox'),
    ].map((option) => option.implies({ worktrees: true })),
    new Option('--continue-waiting', 'also take up turns that commands and programs left waiting for a usage limit'),
    new Option('--auth <source>', 'subscription or inherit, for sessions that name a kind and no stored agent'),
    new Option('--host <address>', 'the address to listen on (default: 127.0.0.1)'),
    repeatable('--allow-host <name>', 'another name by which clients reach it; repeatable'),
    repeatable('--allow-origin <origin>', 'another site whose pages may call it; repeatable'),
  ])
    .hook('preAction', checkAuth)
    .action((flags: ServeFlags) => runService((screen) => serve(flags, screen)));
}

async function serve(flags: ServeFlags, screen: Screen): Promise<void> {
  const { port, host, root: roots, maxPermissions, manageAgents, allowHost = [], allowOrigin: origins, auth } = flags;
  const stopped = new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
  });
  const { createHandler, listen, watchMachines } = await import('../../http/index.js');
  const { consoleLink, withConsole } = await import('../../console/index.js');
  const machines = watchMachines();
  await using opened = await openRuntime(flags, {
    agents: kindsWith(auth),
    inspect: machines.inspect,
  });
  const { runtime } = opened;
  const own = nameOf(host);
  const hosts = own ? [...allowHost, own] : allowHost;
  const handler = createHandler(runtime, {
    roots,
    maxPermissions,
    manageAgents,
    worktrees: policyOf(flags),
    hosts,
    origins,
    machines,
  });
  await using server = await listen(withConsole(handler), { port, host });
  const url = own ? `http://${own}:${new URL(server.url).port || 80}` : server.url;

  screen.write(`${url}/api\n`);
  const isGiven = Boolean(process.env.REINS_TOKEN);
  // A given token outlives this process, and what is not a terminal may be a log.
  const linked = isGiven && !process.stderr.isTTY ? undefined : handler.token;
  screen.note(`Console: ${consoleLink(url, linked)}`, 'cyan');
  screen.note(`Token: ${isGiven ? 'from REINS_TOKEN' : handler.token}`);
  screen.note(`Sessions may work under ${(roots ?? [process.cwd()]).join(', ')}, up to ${maxPermissions}.`, 'dim');
  if (host !== undefined && !/^(localhost|127\.[\d.]+|::1)$/.test(host)) {
    screen.note('Other machines can connect, and nothing is encrypted. Put TLS in front of it.', 'yellow');
  }
  screen.note('Press Ctrl-C to stop.', 'dim');
  if (flags.continueWaiting) await Promise.race([stopped, continueWaiting(handler, screen)]);
  await stopped;
  screen.leaveUnfinished();
  screen.note('Stopping. The sessions stay in the store.', 'dim');
  // First, so that attached clients see their turns end.
  await runtime.close();
}

function policyOf(flags: ServeFlags): WorktreePolicy | undefined {
  const { worktrees, copy, setup, setupTimeout, allowExec: commands, allowBranch: branches, sandboxWorktrees } = flags;
  const executor = sandboxWorktrees ? ({ type: 'sandbox' } as const) : undefined;
  return worktrees ? { copy, setup, commands, branches, executor, timeouts: { setup: setupTimeout } } : undefined;
}

async function continueWaiting(handler: Handler, screen: Screen): Promise<void> {
  for (const { id, error } of await handler.continueWaiting()) {
    if (error) screen.note(`Session ${id} waits for a usage limit, and could not be reopened: ${error}`, 'yellow');
    else screen.note(`Session ${id} goes on when its usage limit lifts.`, 'dim');
  }
}

/** The name under which clients reach the address that it listens on. An address for every interface is none. */
function nameOf(host?: string): string | undefined {
  if (host === undefined || /^[0.:]*$/.test(host)) return undefined;
  return isIPv6(host) ? `[${host}]` : host;
}

function portOf(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a number from 0 to 65535.');
}
