import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test, vi } from 'vitest';
import { broken, failure, faultyStore, scratch } from '../../support/puppet.js';
import { known, ran, sh, withCheckpoints } from '../../support/shell-turns.js';

const PROMPTS = ['for name in a b c; do echo 1 > $name; done', 'for name in a b c d; do echo 2 > $name; done'];

/** A PATH on which git is followed by some commands whenever it has written the workspace's files. */
function pathWith(commands) {
  const folder = scratch();
  const git = sh('/', 'command -v git').trim();
  const script = `#!/bin/sh\ncase " $* " in *' read-tree '*) ${git} "$@"; ${commands} ;; *) exec ${git} "$@" ;; esac\n`;
  writeFileSync(join(folder, 'git'), script, { mode: 0o755 });
  return `${folder}:${process.env.PATH}`;
}

function startHost(job, env) {
  const args = [join(import.meta.dirname, '../../support/rewinding-host.js'), JSON.stringify(job)];
  const host = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => host.kill('SIGKILL'));
  return host;
}

const warningsOf = async (session) =>
  (await session.transcript()).flatMap((row) => (row.type === 'warning' ? row.text : []));

test('a rewind whose host is killed is undone by the next open, but for a file that has been edited since', async () => {
  const { runtime, storage, defaults, conversations, folder, files, ...scene } = await withCheckpoints();
  const pipe = join(folder, 'written');
  sh(folder, 'mkfifo written');
  // One file is as if git had deleted it, and not yet written it again.
  const env = { PATH: pathWith(`rm b; echo > ${pipe}; exec sleep 600`) };
  const host = startHost({ storage, defaults, prompts: PROMPTS }, env);
  const left = JSON.parse((await once(createInterface(host.stdout), 'line'))[0]);
  await once(createReadStream(pipe), 'data');
  host.kill('SIGKILL');
  await once(host, 'exit');
  for (const entry of left.conversations) conversations.set(...entry);
  scene.sh('echo mine > c');
  expect(files()).toBe('a:1 c:mine');

  const session = await runtime.openSession('doomed');
  expect([files(), await warningsOf(session)]).toEqual([
    'a:2 b:2 c:mine d:2',
    [expect.stringMatching(/undone, but for "c"/)],
  ]);
  expect(await known(session)).toBe(PROMPTS.join('; '));
  await session.rewind(left.turnId, { id: 'once', force: true });
  expect([files(), await known(session)]).toEqual(['a:1 b:1 c:1', PROMPTS[0]]);
});

test("after a host is killed in a turn, an edit may be anyone's, so a rewind refuses", async () => {
  const { runtime, storage, defaults, files, ...scene } = await withCheckpoints('echo 0 > a');
  const prompts = ['echo 1 > b; kill -KILL $PPID'];
  await once(startHost({ storage, defaults, prompts }, { PATH: process.env.PATH }), 'exit');
  scene.sh('echo mine > a');

  const session = await runtime.openSession('doomed');
  const { turnId } = (await session.transcript()).find(({ type }) => type === 'prompt');
  const refusal = { code: 'unsaved_work', message: expect.stringMatching(/may have been .* in "a", "b"\./) };
  await expect(session.rewind(turnId)).rejects.toMatchObject(refusal);
  await ran(session, 'echo 2 > c');
  await expect(session.rewind(turnId)).rejects.toMatchObject(refusal);
  expect(files()).toBe('a:mine b:1 c:2');
  await session.rewind(turnId, { force: true });
  expect(files()).toBe('a:0');
});

async function afterTwoTurns(options) {
  const scene = await withCheckpoints(':', options);
  const session = await scene.start();
  await ran(session, PROMPTS[0]);
  onTestFinished(() => vi.unstubAllEnvs());
  return { ...scene, session, turnId: (await ran(session, PROMPTS[1])).id };
}

test('a rewind that can be neither finished nor undone says how to get back', async () => {
  const { session, turnId, files } = await afterTwoTurns();
  vi.stubEnv('PATH', pathWith('rm -f b; echo The disk is full. >&2; exit 1'));
  const error = await failure(session.rewind(turnId, { id: 'mine' }));
  expect(error).toMatchObject({
    code: 'workspace',
    uncertain: true,
    message: expect.stringMatching(/disk is full.*rewind "mine"/s),
  });
  vi.unstubAllEnvs();
  await session.rewind('mine', { force: true });
  expect([files(), await known(session)]).toEqual(['a:2 b:2 c:2 d:2', PROMPTS.join('; ')]);
});

test('no file changes unless the store knows of the rewind', async () => {
  const { store, real, faults } = await faultyStore();
  const { session, turnId, files } = await afterTwoTurns({ store });
  faults.append = (writes) => (JSON.stringify(writes).includes('"pending"') ? broken() : real.append(writes));
  await expect(session.rewind(turnId)).rejects.toMatchObject({ code: 'store' });
  delete faults.append;
  expect(files()).toBe('a:2 b:2 c:2 d:2');
});
