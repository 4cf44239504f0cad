import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { createRuntime } from 'agent-reins';
import { heap, megabytes } from './measure.js';

/** A reader that stops after one event while a long session is written, and then a replay of that session. */
export async function readers({ folder, full }) {
  const count = full ? 1_000_000 : 200_000;
  const peaks = { stalled: 0, replay: 0 };
  let base;
  const sample = async (name) => {
    peaks[name] = Math.max(peaks[name], (await heap()) - base);
  };
  async function talk(turn) {
    for (let index = 1; index <= count; index++) {
      const messageId = `m${Math.ceil(index / 1000)}`;
      turn.emit({ type: 'message.delta', data: { messageId, text: `word ${index}` } });
      if (index % 1000 === 0) turn.emit({ type: 'message.discarded', data: { messageId } });
      if (index % 200 === 0) await setImmediate();
      if (index % 25_000 === 0) await sample('stalled');
    }
    turn.end({ status: 'completed' });
  }
  const talker = { kind: 'talker', capabilities: {}, open: async () => ({ prompt: async (turn) => void talk(turn) }) };
  const runtime = await createRuntime({ store: join(folder, 'agents.db'), adapters: [talker] });
  const session = await runtime.startSession({ agent: 'talker', permissions: 'allow-all', cwd: folder });
  const stalled = session.events();
  await stalled.next();
  base = await heap();
  await (await session.send('Go')).outcome();
  await session.close();

  const deltasIn = async (events) => {
    let deltas = 0;
    for await (const { type, data } of events) {
      if (type !== 'message.delta') continue;
      if (data.text !== `word ${++deltas}`) assert.fail(`Delta ${deltas} is "${data.text}".`);
      if (deltas % 25_000 === 0) await sample('replay');
    }
    return deltas;
  };
  assert.equal(await deltasIn(stalled), count);
  assert.equal(await deltasIn((await runtime.viewSession(session.id)).events()), count);
  await runtime.close();
  assert.ok(Math.max(peaks.stalled, peaks.replay) < 50e6, `The peaks are ${JSON.stringify(peaks)} bytes.`);
  return { events: count, stalledReaderMB: megabytes(peaks.stalled), replayMB: megabytes(peaks.replay) };
}
