import { type Command, InvalidArgumentError, Option } from 'commander';
import { agent, builtInAdapters, createRuntime, PERMISSION_MODES, type PermissionMode, ReinsError } from '../index.js';
import { defaultStore } from './default-store.js';
import { EXIT } from './exit-codes.js';
import { reportError } from './report-error.js';
import { Screen } from './screen.js';

interface ServeFlags {
  port: number;
  host?: string;
  root?: string[];
  maxPermissions: PermissionMode;
  manageAgents?: boolean;
  allowHost?: string[];
  allowOrigin?: string[];
  auth?: 'subscription' | 'inherit';
  store?: string;
}

const HELP = `
Clients send "Authorization: Bearer TOKEN". The token is REINS_TOKEN, or else
one that is made at each start and shown. Whoever has it can run commands as you.

Examples:
  reins serve
  reins serve --root ~/code --max-permissions allow-all --manage-agents
  curl -H "Authorization: Bearer $REINS_TOKEN" localhost:7346/api/sessions

It runs until Ctrl-C, SIGTERM or SIGHUP, and then exits with 0.`;

/** Adds `reins serve`. */
export function addServeCommand(program: Command): void {
  const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  const ceiling = new Option('--max-permissions <mode>', 'the widest mode of a session');
  program
    .command('serve')
    .summary('serve the HTTP API and the web console')
    .description(
      'Serve the HTTP API and the web console. The address of the API goes to stdout, and all else to stderr.',
    )
    .option('--port <number>', 'the port, or 0 for any that is free', portOf, 7346)
    .option('--root <folder>', 'where sessions may work; repeatable (default: the current folder)', repeated)
    .addOption(ceiling.choices(PERMISSION_MODES).default('allow-edits'))
    .option('--manage-agents', 'let clients add, change and remove stored agents')
    .option('--auth <source>', 'subscription or inherit, for sessions that name a kind and no stored agent')
    .option('--store <file>', 'where sessions are kept, or :memory: (default: ~/.local/state/reins/sessions.db)')
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option('--allow-host <name>', 'another name by which clients reach it; repeatable', repeated)
    .option('--allow-origin <origin>', 'another site whose pages may call it; repeatable', repeated)
    .addHelpText('after', HELP)
    .action(async (flags: ServeFlags, command: Command) => {
      // Commander's own check would repeat the value, which may be a key.
      if (![undefined, 'subscription', 'inherit'].includes(flags.auth)) {
        command.error('error: --auth takes subscription or inherit. Put a key in the environment and pass inherit.');
      }
      const screen = new Screen();
      await serve(flags, screen).catch((error: unknown) => {
        if (!(error instanceof ReinsError)) throw error;
        reportError(screen, error);
        process.exitCode = error.code === 'invalid_options' ? EXIT.usage : EXIT.failed;
      });
    });
}

async function serve(flags: ServeFlags, screen: Screen): Promise<void> {
  const { port, host, root: roots, maxPermissions, manageAgents, allowHost: hosts, allowOrigin: origins, auth } = flags;
  const stopped = new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
  });
  const { createHandler, listen, watchMachines } = await import('../http/index.js');
  const { consoleLink, withConsole } = await import('../console/index.js');
  const machines = watchMachines();
  await using runtime = await createRuntime({
    store: flags.store ?? (await defaultStore()),
    agents: auth && Object.fromEntries(builtInAdapters.map(({ kind }) => [kind, agent(kind, { auth })])),
    inspect: machines.inspect,
  });
  const handler = createHandler(runtime, { roots, maxPermissions, manageAgents, hosts, origins, machines });
  await using server = await listen(withConsole(handler), { port, host });

  screen.write(`${server.url}/api\n`);
  const isGiven = Boolean(process.env.REINS_TOKEN);
  // A given token outlives this process, and what is not a terminal may be a log.
  const linked = isGiven && !process.stderr.isTTY ? undefined : handler.token;
  screen.note(`Console: ${consoleLink(server.url, linked)}`, 'cyan');
  screen.note(`Token: ${isGiven ? 'from REINS_TOKEN' : handler.token}`);
  screen.note(`Sessions may work under ${(roots ?? [process.cwd()]).join(', ')}, up to ${maxPermissions}.`, 'dim');
  if (host !== undefined && !/^(localhost|127\.[\d.]+|::1)$/.test(host)) {
    screen.note('Other machines can connect, and nothing is encrypted. Put TLS in front of it.', 'yellow');
  }
  screen.note('Press Ctrl-C to stop.', 'dim');
  await stopped;
  screen.leaveUnfinished();
  screen.note('Stopping. The sessions stay in the store.', 'dim');
  // First, so that attached clients see their turns end.
  await runtime.close();
}

function portOf(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a number from 0 to 65535.');
}
