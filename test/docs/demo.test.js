import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkout } from '../setup/checkout.js';
import { offlineHost } from '../setup/offline-host.js';

async function startDemo({ terminal, args = [] } = {}) {
  const host = await offlineHost();
  const argv = [process.execPath, join(checkout, 'docs/examples/demo/main.js'), ...args];
  const run = host.launch(argv, { terminal, env: { TMPDIR: host.outside } });
  return { ...run, host, leftovers: () => readdirSync(host.outside).filter((name) => name.startsWith('reins-demo')) };
}

test('with no terminal, the demo approves its one request, says so, and fixes the test', async () => {
  const demo = await startDemo();
  const { code, stdout } = await demo.done;
  expect(code).toBe(0);
  expect(stdout).toMatch(/is scripted[\s\S]*Before: the test fails[\s\S]*demo approves[\s\S]*After: the test passes/);
  expect(stdout.match(/asks for approval/g)).toHaveLength(1);
  expect(stdout).toContain('npm start -- --login');
  expect(demo.leftovers()).toEqual([]);
});

test.each([
  ['yes', 'y\r', 0, 'After: the test passes'],
  ['no', 'n\r', 1, 'After: the test fails'],
  ['Ctrl-C', '\x03', 1, 'closed during the turn'],
])('on a terminal, the demo obeys %s and leaves nothing behind', async (_, keys, code, words) => {
  const demo = await startDemo({ terminal: true });
  await demo.shows('Allow?');
  demo.type(keys);
  expect(await demo.done).toMatchObject({ code, text: expect.stringContaining(words) });
  expect(demo.leftovers()).toEqual([]);
});

test('--login uses neither the script nor a key in the environment, and says how to log in', async () => {
  const demo = await startDemo({ args: ['--login'] });
  expect(await demo.done).toMatchObject({ code: 1, stderr: expect.stringContaining('claude auth login') });
  expect(demo.host.model.requests).toEqual([]);
});
