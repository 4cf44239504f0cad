import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { hostname } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import type { Runtime } from '../index.js';
import { createActivities, HEARTBEAT_MS } from './activities.js';
import { connectCluster } from './connect.js';
import { fromFailure } from './failures.js';
import { fleetOf, type TemporalSettings } from './options.js';

/** Activities only wait, and one may wait for another. The runtime's `limits` are what bound a worker. */
const ACTIVITY_SLOTS = 10_000;

/**
 * Each poll that a frozen worker has open swallows a task until that times out, so there are few. Nor does a workflow
 * wait long for the worker that has it cached.
 */
const QUICK_FAILOVER = {
  maxConcurrentActivityTaskPolls: 2,
  maxConcurrentWorkflowTaskPolls: 3,
  stickyQueueScheduleToStartTimeout: '2s',
} as const;

/** A worker with only activities. The SDK warns of that as it looks for workflows, and has no option to say that it is meant. */
class ActivityWorker extends Worker {
  protected override workflow$(): ReturnType<Worker['workflow$']> {
    const { warn } = this.logger;
    this.logger.warn = () => {};
    try {
      return super.workflow$();
    } finally {
      this.logger.warn = warn;
    }
  }
}

/** Polls the fleet's task queue for sessions to take, and a queue of its own for the turns of those that it holds. */
export async function runWorker(
  runtime: Runtime,
  { drainMs, ...settings }: TemporalSettings & { drainMs: number },
): Promise<{ closed: Promise<void>; stop(): void }> {
  const { address, namespace, taskQueue, apiKey, tls, dataConverter } = settings;
  const failed = (error: unknown): Promise<never> => Promise.reject(fromFailure(error, settings));
  const cluster = await connectCluster(runtime, settings);
  const connection = await NativeConnection.connect({ address, apiKey, tls }).catch((error: unknown) =>
    cluster.close().then(() => failed(error)),
  );
  const ownQueue = `${taskQueue}@${hostname()}:${process.pid}:${randomUUID().slice(0, 8)}`;
  const draining = new AbortController();
  const common = {
    ...{ connection, namespace, dataConverter },
    activities: createActivities(runtime, cluster, ownQueue, draining.signal),
    maxConcurrentActivityTaskExecutions: ACTIVITY_SLOTS,
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
  };
  const workflowsPath = fileURLToPath(new URL('./session-workflow.js', import.meta.url));
  const fleet = await Worker.create({
    ...common,
    taskQueue,
    workflowsPath,
    ...QUICK_FAILOVER,
  }).catch((error: unknown) => Promise.all([cluster.close(), connection.close()]).then(() => failed(error)));
  const workers = [fleet, await ActivityWorker.create({ ...common, taskQueue: ownQueue, shutdownGraceTime: drainMs })];
  runtime.fleets.work(fleetOf(settings));
  const runs = workers.map((worker) => worker.run().catch(failed));
  // Requests are answered from other processes, so the runtime need not warn that nobody hears them.
  runtime.observe().subscribe();

  const closed = (async () => {
    // Temporal also stops its workers by itself, on a signal or a fatal error.
    await Promise.race([once(draining.signal, 'abort'), ...runs]).catch(() => {});
    draining.abort();
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
    await Promise.race([runtime.drain(), delay(drainMs, undefined, { ref: false })]);
    await runtime.close();
    await Promise.allSettled(runs);
    await Promise.all([cluster.close(), connection.close()]);
    await Promise.all(runs);
  })();
  return { closed, stop: () => draining.abort() };
}
