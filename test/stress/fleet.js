import assert from 'node:assert/strict';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { heap, inParallel, linesOf, SEAL_KEY } from './measure.js';
import { standIn } from './stand-in.js';

/** Many sessions, a turn each, on eight processes. The stand-ins count themselves. */
export async function fleet({ folder, full, seed }) {
  const count = full ? 10_000 : 400;
  const LOG = join(folder, 'log');
  const runtime = await createRuntime({
    store: join(folder, 'agents.db'),
    sealKey: SEAL_KEY,
    adapters: [standIn],
    limits: { processes: 8 },
  });
  let sessions = [];
  const serve = async () => {
    const session = await runtime.startSession({ agent: 'stand-in', cwd: folder, env: { LOG } });
    await (await session.send('say first')).text();
    sessions.push(session);
  };
  const closeAll = async () => {
    await Promise.all(sessions.map((session) => session.close()));
    sessions = [];
  };
  const serveAndRevisit = async (size) => {
    await inParallel(size, 32, serve);
    await inParallel(size / 10, 32, async (index) =>
      (await sessions[(seed + index * 7) % size].send('say again')).text(),
    );
  };
  // The warm-up takes every step, so that what is loaded once is not counted against the sessions.
  await serveAndRevisit(full ? 1000 : 100);
  await closeAll();

  const empty = await heap();
  await serveAndRevisit(count);
  const asleep = sessions.filter(({ status }) => status.state === 'asleep').length;
  const held = await heap();
  await closeAll();
  const closed = await heap();
  // What a close does not free is judged apart. It varies from run to run, and does not grow with the sessions.
  const bytesPerSleepingSession = Math.round((held - closed) / count);
  const bytesPerStoredSession = Math.round((closed - empty) / count);
  await runtime.close();

  let [running, mostProcesses] = [0, 0];
  for (const line of linesOf(LOG)) {
    running += { start: 1, end: -1 }[line] ?? 0;
    mostProcesses = Math.max(mostProcesses, running);
  }
  assert.deepEqual([mostProcesses, running, asleep >= count - 8], [8, 0, true]);
  assert.ok(bytesPerSleepingSession <= 20_000, `A sleeping session takes ${bytesPerSleepingSession} bytes.`);
  // What is left is the engine's own bookkeeping.
  assert.ok(bytesPerStoredSession * count < 2e6, `A stored session takes ${bytesPerStoredSession} bytes.`);
  return { sessions: count, mostProcesses, bytesPerSleepingSession, bytesPerStoredSession };
}
