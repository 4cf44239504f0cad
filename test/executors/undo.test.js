import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/puppet.js';
import { SANDBOX } from './conformance.js';
import { startSshd } from './sshd.js';
import { shells } from './support.js';

const sshd = await startSshd();

test.each([
  ['in the sandbox', SANDBOX],
  ['over ssh', sshd.executor],
  ['through a prefix', sshd.prefixed],
])('files are diffed and rewound %s, and their checkpoints go with the session', async (_, executor) => {
  const cwd = scratch();
  writeFileSync(join(cwd, 'a'), '0\n');
  const { start, runtime, stateDir } = await shells({ cwd, executor, permissions: 'allow-all', checkpoints: true });
  const session = await start();
  const state = executor === SANDBOX ? stateDir : join(sshd.home, '.local/state/reins');
  const count = `ls -d '${state}'/homes/*/checkpoints-* 2> /dev/null | wc -l`;
  const outside = await start({
    executor: executor === SANDBOX ? { type: 'local' } : executor,
    checkpoints: undefined,
  });
  const turn = await session.send(`echo 1 > a; echo 1 > "it's é"; ${count}`);
  expect([await turn.text(), await outside.sh(count)]).toEqual([executor === SANDBOX ? 'ok:0' : 'ok:1', 'ok:1']);
  expect(await turn.diff()).toContain('-0\n+1');
  expect((await session.rewind(turn.id, { conversation: false })).paths).toEqual(['a', "it's é"]);
  expect([readdirSync(cwd), readFileSync(join(cwd, 'a'), 'utf8')]).toEqual([['a'], '0\n']);
  await session.close();
  await runtime.deleteSession(session.id);
  expect(await outside.sh(count)).toBe('ok:0');
});
