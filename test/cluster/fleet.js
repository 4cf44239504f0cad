import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { createRuntime } from 'agent-reins';
import { connect, startWorker } from 'agent-reins/temporal';
import { scriptedAgent } from 'agent-reins/testing';
import { afterAll, onTestFinished } from 'vitest';
import { scratch } from '../support/puppet.js';
import { startTemporal } from './temporal-server.js';

Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [] });

export const SEAL_KEY = 'a'.repeat(64);

/** A Temporal server for the current file, and Temporal's own client of it. Call it at the top of the file. */
export async function temporalServer(settings) {
  const { address, stop } = await startTemporal(settings);
  const connection = await Connection.connect({ address });
  afterAll(() => connection.close().then(stop));
  const client = new Client({ connection });
  return {
    address,
    client,
    /** The events of each run of a workflow, oldest run first. */
    async histories(workflowId) {
      const runs = [];
      let runId;
      do {
        const { events } = await client.workflow.getHandle(workflowId, runId).fetchHistory();
        runs.unshift(events);
        runId = events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
      } while (runId);
      return runs;
    },
  };
}

/** Every string in a history, with its payloads decoded. */
export function textOf(value) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return typeof value === 'object' && value ? Object.values(value).map(textOf).join('\n') : String(value);
}

/** A client on a SQLite file and a task queue of the current test's own. `worker` adds one in this process. */
export async function scriptedFleet({ address }, script) {
  const cwd = scratch();
  const temporal = { address, taskQueue: randomUUID() };
  const open = async (options) => {
    const agent = scriptedAgent(script);
    const runtime = await createRuntime({
      store: join(cwd, 'agents.db'),
      stateDir: join(cwd, 'state'),
      sealKey: SEAL_KEY,
      adapters: [agent],
      ...options,
    });
    onTestFinished(() => runtime.close());
    return { runtime, agent, prompts: agent.prompts };
  };
  const own = await open();
  const cluster = await connect(own.runtime, temporal);
  onTestFinished(() => cluster.close());
  return {
    ...{ ...own, cwd, cluster, temporal, taskQueue: temporal.taskQueue },
    run: (prompt, options) => cluster.run(prompt, { agent: 'scripted', cwd, ...options }),
    start: (options) => cluster.startSession({ agent: 'scripted', cwd, ...options }),
    async worker({ drainMs = 0, ...options } = {}) {
      const { runtime, agent, prompts } = await open(options);
      const worker = await startWorker(runtime, { ...temporal, drainMs });
      onTestFinished(() => worker.close());
      return { runtime, agent, prompts, close: worker.close };
    },
  };
}
