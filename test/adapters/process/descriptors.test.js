import { execa } from 'execa';
import { expect, test } from 'vitest';
import { commit } from '../../support/repository.js';
import { fixture, scratchFolder } from './harness.js';

/** The errors of a call with more and more descriptors free. The host must live, warn of nothing and leave nothing. */
async function sweep(call) {
  const [cwd, folder] = [scratchFolder(), scratchFolder()];
  commit(cwd, { 'a.txt': '' });
  const host = [process.execPath, fixture('starved-host.js'), call, cwd, folder];
  const { stdout, stderr } = await execa('sh', ['-c', 'ulimit -n 256; exec "$@"', 'sh', ...host], {
    env: { PATH: process.env.PATH, HOME: folder },
    extendEnv: false,
  });
  const results = stdout.split('\n').map((line) => JSON.parse(line));
  expect([stderr, results.filter(({ left }) => left.length > 0), results.at(-1).error]).toEqual(['', [], undefined]);
  return results.flatMap(({ error }) => error ?? []);
}

test.each(['start', 'spawn', 'git'])(
  'with too few descriptors, %s fails with the cause, and works once there are enough',
  async (call) => {
    const errors = await sweep(call);
    expect(errors.length).toBeGreaterThan(2);
    expect(errors.filter((error) => !/^launch_failed: .*too many open files.*raise the limit/.test(error))).toEqual([]);
  },
);

test('a close with no descriptor free ends every child, and removes the temporary folder', async () => {
  expect(await sweep('close')).toEqual([]);
});
