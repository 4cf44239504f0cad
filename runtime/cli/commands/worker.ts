import { type Command, InvalidArgumentError } from 'commander';
import { ENVIRONMENT_HELP, openRuntime, type StoreFlags } from '../open-runtime.js';
import { kindsWith, runService } from '../run-service.js';
import type { Screen } from '../screen.js';
import { checkAuth, checkStore } from './define.js';

interface WorkerFlags extends StoreFlags {
  address: string;
  namespace: string;
  taskQueue: string;
  tls?: boolean;
  auth?: 'subscription' | 'inherit';
  processes?: number;
  sessions?: number;
  drain: number;
}

const HELP = `
${ENVIRONMENT_HELP}
  REINS_TEMPORAL_API_KEY  for a Temporal server that asks for one

Example:
  reins worker --address temporal.internal:7233 --state-dir /shared/reins --processes 8

Ctrl-C, SIGTERM or SIGHUP lets running turns end, and a second one interrupts
them. Queued turns go to other workers. It then exits with 0.`;

/** Adds `reins worker`. */
export function addWorkerCommand(program: Command): void {
  program
    .command('worker')
    .summary('take sessions from Temporal')
    .description('Run the sessions that Temporal places on this machine.')
    .option('--address <host:port>', "Temporal's address", 'localhost:7233')
    .option('--namespace <name>', "Temporal's namespace", 'default')
    .option('--task-queue <name>', "the fleet's task queue", 'reins')
    .option('--tls', 'connect to Temporal with TLS')
    .option('--store <file>', 'a SQLite file in place of the database, for workers on one machine')
    .option('--state-dir <folder>', "agents' homes and worktrees, which the workers should share")
    .option('--auth <source>', 'subscription or inherit, for sessions that name a kind and no stored agent')
    .option('--processes <count>', 'the most agents that run at once (default: no limit)', atLeast(1))
    .option('--sessions <count>', 'the most sessions to hold, asleep or not (default: no limit)', atLeast(1))
    .option('--drain <seconds>', 'how long running turns get when it is stopped', atLeast(0), 60)
    .option('--lease <seconds>', 'the longest outage of the database that sessions ride out (default: 20)', atLeast(1))
    .addHelpText('after', HELP)
    .hook('preAction', checkAuth)
    .hook('preAction', checkStore)
    .action(async (flags: WorkerFlags, command: Command) => {
      if (flags.store === undefined && !process.env.REINS_DATABASE_URL) {
        command.error('error: workers share a store. Set REINS_DATABASE_URL, or pass --store with a file.');
      }
      if (flags.store !== undefined && flags.lease) command.error('error: --lease is for a database, not for --store.');
      await runService((screen) => work(flags, screen));
    });
}

async function work(flags: WorkerFlags, screen: Screen): Promise<void> {
  const { address, namespace, taskQueue, tls, auth, processes, sessions, drain } = flags;
  const { startWorker } = await import('../../temporal/index.js');
  await quietTemporal();
  await using opened = await openRuntime(flags, {
    limits: { processes, sessions },
    agents: kindsWith(auth),
  });
  const { runtime } = opened;
  const apiKey = process.env.REINS_TEMPORAL_API_KEY || undefined;
  const worker = await startWorker(runtime, { address, namespace, taskQueue, tls, apiKey, drainMs: drain * 1000 });
  let stopping = false;
  const stop = (): void => {
    screen.leaveUnfinished();
    screen.note(stopping ? 'Interrupting.' : `Draining for up to ${drain} s. Press Ctrl-C again to interrupt.`, 'dim');
    // How either ends is reported below.
    (stopping ? runtime : worker).close().catch(() => {});
    stopping = true;
  };
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, stop);
  screen.note(`Serving the task queue "${taskQueue}" at ${address}. Press Ctrl-C to stop.`);
  await worker.closed;
}

/** Temporal's logger and signal handlers are the whole process's, so they are a program's to set. */
async function quietTemporal(): Promise<void> {
  // Without the SDK, `startWorker` says what to install.
  const sdk = await import('@temporalio/worker').catch(() => undefined);
  sdk?.Runtime.install({ logger: new sdk.DefaultLogger('WARN'), shutdownSignals: [] });
}

function atLeast(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,6}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to 999999.`);
  };
}
