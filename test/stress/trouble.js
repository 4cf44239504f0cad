import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { createRuntime } from 'agent-reins';
import { SEAL_KEY } from './measure.js';
import { standIn } from './stand-in.js';

/** Each starts a trouble, and gives the function that ends it. */
const TROUBLES = {
  full(store) {
    assert.throws(() => writeFileSync(`${store}.filler`, Buffer.alloc(32 << 20)), { code: 'ENOSPC' });
    return () => rmSync(`${store}.filler`);
  },
  async locked(store) {
    const lock =
      "new (require('better-sqlite3'))(process.argv[1]).exec('begin immediate'); console.log(); process.stdin.resume()";
    const other = spawn(process.execPath, ['--input-type=commonjs', '--eval', `globalThis.held = ${lock}`, store], {
      cwd: import.meta.dirname,
    });
    await once(other.stdout, 'data');
    return () => {
      other.stdin.end();
      return once(other, 'exit');
    };
  },
};

/** A real full disk and a real lock, each under both policies. It mounts a small disk, in a namespace of its own. */
export async function trouble({ folder }) {
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=16m', 'tmpfs', folder]);
  const delays = monitorEventLoopDelay();
  delays.enable();
  const results = {};
  for (const [name, begin] of Object.entries(TROUBLES))
    results[`${name}FirstTurnMs`] = await endure(join(folder, `${name}.db`), begin);
  const longestStallMs = Math.round(delays.max / 1e6);
  assert.ok(longestStallMs < 1000, `The event loop stood still for ${longestStallMs} ms.`);
  return { ...results, longestStallMs };
}

async function endure(store, begin) {
  const runtime = await createRuntime({ store, sealKey: SEAL_KEY, adapters: [standIn] });
  const start = (storeFailure) => runtime.startSession({ agent: 'stand-in', env: { LOG: '/dev/null' }, storeFailure });
  const [degrading, stopping] = [await start('degrade'), await start('stop')];
  const end = await begin(store);

  const began = performance.now();
  const [first, refused] = await Promise.allSettled([
    degrading.send('say one').then((turn) => turn.text()),
    stopping.send('say one'),
  ]);
  const firstTurnMs = Math.round(performance.now() - began);
  assert.deepEqual([first.value, refused.reason?.code], ['{}', 'store']);
  assert.equal(await (await degrading.send('say two')).text(), '{}');
  assert.deepEqual([degrading.status.durability, stopping.status.state], ['degraded', 'retired']);

  await end();
  await runtime.close();
  const reader = await createRuntime({ store });
  const rows = await (await reader.viewSession(degrading.id)).transcript();
  assert.deepEqual(
    rows.map(({ text, status }) => text ?? status),
    ['say one', '{}', 'completed', 'say two', '{}', 'completed'],
  );
  await reader.close();
  return firstTurnMs;
}
