import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { openStore } from 'agent-reins';
import { expect, onTestFinished, test } from 'vitest';
import { Sqlite } from '../../dist/store/sqlite/driver.js';
import { scratch } from '../support/puppet.js';

const runs = (pid) => /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`]).stdout);

test("opening a store removes what a host and its watchdog left, and opening a copy touches no living host's agent", async () => {
  const [store, copy] = ['agents.db', 'copy.db'].map((name) => join(scratch(), name));
  const host = spawn(process.execPath, [join(import.meta.dirname, 'fixtures/guarded-host.js'), store], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => host.kill('SIGKILL'));
  const { agent, folder, watchdog } = JSON.parse(await once(host.stdout, 'data'));
  const left = () => [runs(agent), existsSync(folder)];

  const original = new Sqlite(store, { readonly: true });
  await original.backup(copy);
  original.close();
  await (await openStore(copy)).close();
  expect(left()).toEqual([true, true]);

  // Stopped first, or it would replace its watchdog.
  host.kill('SIGSTOP');
  process.kill(watchdog, 'SIGKILL');
  host.kill('SIGKILL');
  await once(host, 'exit');
  expect(left()).toEqual([true, true]);
  await (await openStore(store)).close();
  expect(left()).toEqual([false, false]);
});
