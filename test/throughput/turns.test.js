// Measures turns a second from a client through Temporal and PostgreSQL to worker processes. No time fails it.
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { availableParallelism, loadavg } from 'node:os';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { openPostgresStore } from 'agent-reins/postgres';
import { connect } from 'agent-reins/temporal';
import { scriptedAgent } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';
import { temporalServer } from '../cluster/fleet.js';
import { startPostgres } from '../cluster/postgres-server.js';
import { scratch } from '../support/puppet.js';

const SESSIONS = 40;
const TURNS = 10;
const [postgres, { address, client }] = [await startPostgres(), await temporalServer()];

async function startWorkerProcess(settings) {
  const child = fork(join(import.meta.dirname, 'worker.js'), [JSON.stringify(settings)], { execArgv: [] });
  const exited = once(child, 'exit');
  onTestFinished(() => child.kill('SIGKILL') && exited);
  const reply = () =>
    Promise.race([once(child, 'message'), exited.then(() => Promise.reject(new Error('A worker died.')))]);
  await reply();
  return async () => child.send('report') && (await reply())[0];
}

test.each([1, 2])('%i worker(s)', { timeout: 600_000 }, async (count) => {
  const [url, taskQueue, cwd] = [await postgres.database(), randomUUID(), scratch()];
  const workers = await Promise.all(
    Array.from({ length: count }, () => startWorkerProcess({ url, address, taskQueue })),
  );
  const store = await openPostgresStore(url);
  const runtime = await createRuntime({ store, adapters: [scriptedAgent([])] });
  const cluster = await connect(runtime, { address, taskQueue });
  onTestFinished(async () => {
    for (const part of [cluster, runtime, store]) await part.close();
  });
  const sessions = await Promise.all(
    Array.from({ length: SESSIONS }, () => cluster.startSession({ agent: 'scripted', cwd })),
  );
  const times = [];
  const converse = async (session, turns) => {
    for (let turn = 0; turn < turns; turn++) {
      const began = performance.now();
      await (await session.send(randomUUID())).text();
      times.push(performance.now() - began);
    }
  };
  const sample = async () => {
    const reports = await Promise.all(workers.map((report) => report()));
    const ms = ({ user, system }) => (user + system) / 1000;
    return {
      reports,
      at: performance.now(),
      client: ms(process.cpuUsage()),
      workers: reports.reduce((sum, { cpu }) => sum + ms(cpu), 0),
    };
  };

  await Promise.all(sessions.map((session) => converse(session, 1)));
  times.length = 0;
  const [load, before] = [loadavg()[0], await sample()];
  await Promise.all(sessions.map((session) => converse(session, TURNS)));
  // A client does not wait for the workflows, whose backlog is part of the work.
  const workflows = sessions.map((session) => client.workflow.getHandle(`${taskQueue}/${session.id}`));
  await Promise.all(sessions.map((session) => session.close()));
  await Promise.all(workflows.map((workflow) => workflow.result()));
  const after = await sample();

  const prompts = after.reports.flatMap((report) => report.prompts);
  expect([prompts.length, new Set(prompts).size]).toEqual([SESSIONS * (TURNS + 1), prompts.length]);
  const each = (name) => (after[name] - before[name]) / times.length;
  const { historyLength } = await workflows[0].describe();
  console.log(
    `${count} worker(s) on ${availableParallelism()} cores, load ${load.toFixed(1)}: ${(1000 / each('at')).toFixed(1)} turns/s, ` +
      `median ${times.sort((a, b) => a - b)[times.length >> 1].toFixed(0)} ms; CPU a turn: workers ${each('workers').toFixed(1)} ms, ` +
      `client ${each('client').toFixed(1)} ms; ${(historyLength / (TURNS + 1)).toFixed(1)} history events a turn; ` +
      `sessions by worker: ${after.reports.map((report) => report.prompts.length / (TURNS + 1)).join(', ')}`,
  );
});
