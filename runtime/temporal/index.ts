import { ReinsError, type Runtime } from '../index.js';
import type { Cluster } from './cluster.js';
import { settingsOf, type TemporalOptions, temporalOptions, type WorkerOptions, workerOptions } from './options.js';

export type { ClusterSession } from './cluster-session.js';
export type { ClusterRunOptions, OpenOptions, StartOptions } from './protocol.js';
export type { Cluster, TemporalOptions, WorkerOptions };

/** Temporal's worker has a native module and a bundler of its own, so a program's bundler must not follow this. */
const WORKER = ['.', 'worker.js'].join('/');

/** A runtime at the service of a task queue. */
export interface ClusterWorker extends AsyncDisposable {
  /** Settles once it has stopped, and rejects if Temporal stopped it for a fault. */
  readonly closed: Promise<void>;
  /** Takes no more sessions, gives running turns `drainMs` to end, and closes the runtime. Queued turns move on. */
  close(): Promise<void>;
}

/** Connects a client of the workers. `runtime` has their store, and runs no agent for it. */
export async function connect(runtime: Runtime, options: TemporalOptions = {}): Promise<Cluster> {
  const settings = settingsOf(temporalOptions, options);
  const { connectCluster } = await import('./connect.js').catch(needs('@temporalio/client'));
  return connectCluster(runtime, settings);
}

/** Has a runtime take sessions from Temporal. It keeps the process alive until it is closed. */
export async function startWorker(runtime: Runtime, options: WorkerOptions = {}): Promise<ClusterWorker> {
  const settings = settingsOf(workerOptions, options);
  const { runWorker }: typeof import('./worker.js') = await import(/* webpackIgnore: true */ WORKER)
    .catch(refuseBundle)
    .catch(needs('@temporalio/activity @temporalio/client @temporalio/worker @temporalio/workflow'));
  const { closed, stop } = await runWorker(runtime, settings);
  const close = (): Promise<void> => {
    stop();
    return closed;
  };
  return { closed, close, [Symbol.asyncDispose]: close };
}

function needs(packages: string): (cause: NodeJS.ErrnoException) => never {
  return (cause) => {
    if (cause.code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new ReinsError('not_installed', `This needs Temporal's SDK. Run: npm install ${packages}`, { cause });
  };
}

function refuseBundle(cause: { url?: string }): never {
  if (!cause.url?.endsWith(WORKER.slice(1))) throw cause;
  const fault = 'A Temporal worker cannot run from a bundle. Keep agent-reins external, or use `reins worker`.';
  throw new ReinsError('unsupported', fault, { cause });
}
