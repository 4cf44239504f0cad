import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { heap, inParallel, megabytes, SEAL_KEY } from './measure.js';
import { standIn } from './stand-in.js';

const LANES = 16;

/** Turn after turn in a few sessions, some with an approval. It compares the end with a fifth of the way. */
export async function turns({ folder, full, seed }) {
  const count = full ? 100_000 : 4_000;
  const runtime = await createRuntime({ store: join(folder, 'agents.db'), sealKey: SEAL_KEY, adapters: [standIn] });
  const caches = { eventBufferSize: 100, completedTurnCacheSize: 20 };
  const options = {
    agent: 'stand-in',
    cwd: folder,
    env: { LOG: '/dev/null' },
    onRequest: () => ({ type: 'approve' }),
    ...(!full && caches),
  };
  const sessions = await Promise.all(Array.from({ length: LANES }, () => runtime.startSession(options)));
  const { signal } = new AbortController();
  const after = async (turnCount) => {
    await inParallel(turnCount, LANES, async (index, lane) => {
      const turn = await sessions[lane].send((index + seed) % 10 === 0 ? 'ask it' : 'say it', { signal });
      for await (const _ of turn.text());
    });
    return {
      heap: await heap(),
      handles: process.getActiveResourcesInfo().length,
      descriptors: readdirSync('/proc/self/fd').length,
    };
  };
  const early = await after(count / 5);
  const late = await after((count * 4) / 5);
  await runtime.close();
  assert.deepEqual([late.handles, late.descriptors], [early.handles, early.descriptors]);
  assert.ok(late.heap - early.heap < 2e6, `The heap grew by ${megabytes(late.heap - early.heap)} MB.`);
  return {
    turns: count,
    earlyHeapMB: megabytes(early.heap),
    lateHeapMB: megabytes(late.heap),
    handles: late.handles,
    descriptors: late.descriptors,
  };
}
