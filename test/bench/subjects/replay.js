import assert from 'node:assert/strict';
import { medianMs, runtimeIn } from './support.js';

const PAGES = 20;

/** Reads back the one session that `streaming.js` has left in a folder. */
export async function reins({ folder, deltas }) {
  const runtime = await runtimeIn(folder);
  const view = await runtime.viewSession((await runtime.listSessions())[0].id);
  const began = performance.now();
  let count = 0;
  for await (const { type } of view.events()) if (type === 'message.delta') count++;
  const perSecond = count / ((performance.now() - began) / 1000);
  assert.equal(count, deltas);
  const pageAt = (share) =>
    medianMs(PAGES, async () => {
      for await (const _ of view.events({ after: Math.round(deltas * share) })) break;
    });
  const [early, late] = [await pageAt(0.05), await pageAt(0.6)];
  return { perSecond, depthRatio: late.ms / early.ms };
}
