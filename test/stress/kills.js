import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime, isTerminal } from 'agent-reins';
import fc from 'fast-check';
import { assertNothingLeft } from './leftovers.js';
import { linesOf, SEAL_KEY } from './measure.js';
import { standIn } from './stand-in.js';

const STATES = [
  ...['reconciling', 'waiting', 'opening', 'committing', 'acknowledging'].map((state) => `startup.starting.${state}`),
  ...['queued.recording', 'queued.waiting', 'queued.waking', 'dispatching'].map(
    (state) => `turn.active.unsent.${state}`,
  ),
  ...['admitting', 'working.running', 'working.awaitingInput', 'cancelling', 'reviewing'].map(
    (state) => `turn.active.${state}`,
  ),
  'request.answering',
  'turn.completed',
  'session.asleep.releasing',
  'session.ending.recording',
];

/** Kills a host in each state in turn, and then checks the store against all that the hosts and their agents saw. */
export async function kills({ folder, full, seed }) {
  const count = full ? 200 : STATES.length;
  const temp = join(folder, 'temp');
  mkdirSync(temp);
  const moment = fc.record({
    visits: fc.integer({ min: 1, max: 3 }),
    ticks: fc.constantFrom(0, 0, 1, 2, 5, 20),
    withWatchdog: fc.boolean(),
  });
  const moments = fc.sample(moment, { seed, numRuns: count, unbiased: true });
  const seen = [];
  let life = 0;
  const live = (plan) => {
    const job = JSON.stringify({ folder, life: life++, ...plan });
    const env = { PATH: process.env.PATH, TMPDIR: temp };
    const { signal, status, stdout, stderr } = spawnSync(
      process.execPath,
      [join(import.meta.dirname, 'doomed-host.js'), job],
      { env, encoding: 'utf8', timeout: 120_000 },
    );
    assert.ok(signal === 'SIGKILL' || status === 0, `The host failed with ${job}:\n${stderr}`);
    seen.push(
      ...stdout
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    );
    return signal === 'SIGKILL';
  };
  for (const [index, plan] of moments.entries()) {
    const state = STATES[index % STATES.length];
    // A life may end before it has been in a state that often.
    assert.ok(live({ ...plan, state }) || live({ ...plan, state, visits: 1, ticks: 0 }), `No host reached ${state}.`);
  }

  const events = await drain(folder);
  const stored = new Map(events.map((event) => [`${event.sessionId} ${event.seq}`, event]));
  for (const { sessionId, seq, type, turnId } of seen.flatMap(({ event }) => event ?? [])) {
    const kept = stored.get(`${sessionId} ${seq}`);
    if (kept || type !== 'message.delta')
      assert.deepEqual([kept?.type, kept?.turnId], [type, turnId], `Event ${seq} of ${sessionId} is lost or replaced.`);
  }
  const accepted = events.filter(({ type }) => type === 'turn.queued').map(({ turnId }) => turnId);
  for (const { turnId } of seen.flatMap(({ acknowledged }) => acknowledged ?? []))
    assert.ok(accepted.includes(turnId), `${turnId} is lost.`);
  assert.deepEqual(
    events
      .filter(isTerminal)
      .map(({ turnId }) => turnId)
      .sort(),
    accepted.toSorted(),
  );
  const prompts = linesOf(join(folder, 'log')).filter((line) => line.startsWith('prompt'));
  assert.deepEqual(
    prompts.filter((line, index) => prompts.indexOf(line) !== index),
    [],
    'A prompt was delivered twice.',
  );

  await assertNothingLeft(folder, temp);
  const interrupted = events.filter(({ type }) => type === 'turn.interrupted').length;
  return { kills: count, states: STATES.length, turns: accepted.length, interrupted, promptsDelivered: prompts.length };
}

/** Ends the turns that still wait, and gives every stored event. */
async function drain(folder) {
  const runtime = await createRuntime({ store: join(folder, 'agents.db'), sealKey: SEAL_KEY, adapters: [standIn] });
  const events = [];
  for (const { id } of await runtime.listSessions()) {
    const view = await runtime.viewSession(id);
    for (const { type, turnId } of await view.transcript())
      if (type === 'prompt') await (await view.turn(turnId)).cancel();
    for await (const event of view.events()) events.push(event);
  }
  await runtime.close();
  return events;
}
