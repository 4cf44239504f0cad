import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { CLAIM_PAUSE_MS } from 'agent-reins/machines';
import { expect, onTestFinished, test, vi } from 'vitest';
import { inRepository } from '../../support/in-repository.js';
import { failure, scratch } from '../../support/puppet.js';
import { git } from '../../support/repository.js';
import { scripted } from '../../support/scripted.js';
import { sqliteTest } from '../../support/stores.js';

const inWorktree = (id) => ({ workspace: { type: 'worktree', id } });

/** Moves a clock on, a pause at a time, until a call that waits for a busy id has settled. */
async function afterPauses(clock, call) {
  const state = vi.fn(() => call);
  state();
  await vi.waitFor(
    async () => {
      await clock.advance(CLAIM_PAUSE_MS);
      expect(state).toHaveResolved();
    },
    { timeout: 60_000, interval: CLAIM_PAUSE_MS },
  );
  return call;
}

function maker(storage, worktrees) {
  const args = [join(import.meta.dirname, 'maker.js'), JSON.stringify({ storage, worktrees })];
  const host = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => host.kill('SIGKILL'));
  return { host, exit: once(host, 'exit'), lines: createInterface(host.stdout) };
}

test('sessions share a worktree by its id, in any runtime, and it outlasts them', async () => {
  const { create, start, run, runtime, cwd, storage, leftovers } = await inRepository();
  const worktree = await create({ id: 'task', cwd: join(cwd, 'src'), owner: 'ada' });
  const { path } = worktree;
  const summary = { id: 'task', cwd: join(path, 'src'), sourceCwd: join(cwd, 'src'), owner: 'ada' };
  expect(await runtime.listWorktrees()).toEqual([{ ...worktree, ...summary }]);
  const planner = await start({ ...inWorktree('task'), cwd: undefined });
  const coder = await run('Go', { ...inWorktree('task'), sessionId: 'coder' });
  await run('Again', { ...inWorktree('task'), sessionId: 'coder' });
  expect([planner.cwd, coder.cwd, (await runtime.worktree('coder')).id]).toEqual([worktree.cwd, path, 'task']);
  expect((await failure(worktree.remove())).code).toBe('session_owned');
  await runtime.deleteSession('coder');
  await runtime.close();

  const later = await scripted(['Done.'], storage);
  expect((await later.run('Review', { ...inWorktree('task'), cwd: undefined })).cwd).toBe(worktree.cwd);
  await (await later.runtime.worktree(planner.id)).remove();
  expect([...leftovers(), await later.runtime.listWorktrees()]).toEqual([0, '', []]);
  expect((await failure(later.start(inWorktree('task')))).code).toBe('not_found');
});

test("a session's own worktree is shared by that session's id, and a failed start of another leaves it", async () => {
  const { start, closed, storage, cwd } = await inRepository();
  const { id, worktree } = await closed();
  const broken = await scripted([], { ...storage, cwd, adapter: { open: () => Promise.reject(new Error('No.')) } });
  await failure(broken.start(inWorktree(id)));
  expect([worktree.id, (await start(inWorktree(id))).cwd]).toEqual([id, worktree.path]);
});

test.each([
  [() => ({ cwd: scratch() }), /is not in the repository of the worktree/],
  [() => ({ executor: { type: 'command', prefix: ['env'] } }), /another machine/],
])('a session that could not work in the worktree is refused (%#)', async (options, message) => {
  const { create, start } = await inRepository();
  const { id } = await create();
  expect((await failure(start({ ...inWorktree(id), ...options() }))).message).toMatch(message);
});

test('a link in the place of its folder leads no session and no command out of the worktree', async () => {
  const { create, start, cwd } = await inRepository();
  const worktree = await create({ cwd: join(cwd, 'src') });
  await worktree.exec(`cd ..; rm -r src; ln -s '${scratch()}' src`);
  for (const call of [() => worktree.exec('true'), () => start({ ...inWorktree(worktree.id), cwd: undefined })])
    expect((await failure(call())).message).toMatch(/is a link that leads out of its worktree/);
});

test('an id gives one worktree however often it is asked for, until that is removed', async () => {
  const { create, leftovers } = await inRepository();
  const options = { id: 'task', setup: ['echo ran >> built'] };
  const [first, second] = await Promise.all([create(options), create(options)]);
  expect([second.path, leftovers()[0], readFileSync(join(first.path, 'built'), 'utf8')]).toEqual([
    first.path,
    1,
    'ran\n',
  ]);
  expect((await failure(create({ ...options, branch: 'other' }))).message).toMatch(/exists with another "branch"/);
  await first.remove();
  expect((await failure(create({ id: 'task', setup: ['false'] }))).code).toBe('setup_failed');
  const third = await create(options);
  await second.remove();
  expect([existsSync(third.path), (await create(options)).path]).toEqual([true, third.path]);
});

test('one whose repository is gone is removed by force, which frees its id', async () => {
  const { create, cwd, runtime } = await inRepository();
  const worktree = await create();
  rmSync(cwd, { recursive: true });
  expect((await failure(worktree.remove())).code).toBe('unsaved_work');
  await worktree.remove({ force: true });
  expect([existsSync(worktree.path), await runtime.listWorktrees()]).toEqual([false, []]);
});

test('one that git has locked keeps its files, and one that is removed twice at once is gone', async () => {
  const { closed, cwd, runtime, leftovers } = await inRepository();
  const { id, worktree } = await closed();
  git(cwd, 'worktree', 'lock', worktree.path);
  expect((await failure(worktree.remove({ force: true }))).message).toMatch(/locked/);
  expect(existsSync(join(worktree.path, 'a.txt'))).toBe(true);
  git(cwd, 'worktree', 'unlock', worktree.path);
  await Promise.all([worktree.remove(), (await runtime.worktree(id)).remove()]);
  expect(leftovers()).toEqual([0, '']);
});

test('without a store it is refused by name', async () => {
  const { create } = await inRepository({ store: false });
  expect(await failure(create())).toMatchObject({
    code: 'unsupported',
    message: expect.stringContaining('createWorktree'),
  });
});

sqliteTest(
  'after a kill in its setup, a repeat makes the one worktree afresh, and what nobody repeats is removed',
  async () => {
    const { create, cwd, clock, storage, runtime, leftovers, folder } = await inRepository();
    const setup = [`echo half >> a.txt; [ -e '${folder}/go' ] || { echo Waiting; sleep 600; }`];
    const options = { id: 'task', cwd, branch: 'fix', setup, env: { MY_TOKEN: 'made-up-secret' } };
    const { host, exit, lines } = maker(storage, [options, { cwd, setup }]);
    let waiting = 0;
    for await (const line of lines) if (line === 'Waiting' && ++waiting === 2) break;
    const repeat = create(options);
    expect([leftovers()[0], await runtime.listWorktrees()]).toEqual([2, []]);
    host.kill('SIGKILL');
    await exit;
    writeFileSync(join(folder, 'go'), '');
    const { path } = await afterPauses(clock, repeat);
    expect((await create(options)).path).toBe(path);
    expect([...leftovers(), readFileSync(join(path, 'a.txt'), 'utf8')]).toEqual([1, '', 'one\nhalf\n']);
    await runtime.close();
    expect(readFileSync(storage.store, 'latin1')).not.toContain('made-up-secret');
  },
);

test('one id that two runtimes ask for at once is made once, and a wait for it can be given up', async () => {
  const { create, cwd, storage, leftovers, folder } = await inRepository();
  const { runtime: other, clock } = await scripted([], storage);
  const options = { id: 'task', cwd, setup: [`echo Waiting; until [ -e '${folder}/go' ]; do sleep 0.05; done`] };
  let first;
  await new Promise((onOutput) => {
    first = create({ ...options, onOutput });
  });
  expect((await failure(other.createWorktree({ ...options, signal: AbortSignal.timeout(50) }))).code).toBe('cancelled');
  const second = other.createWorktree(options);
  writeFileSync(join(folder, 'go'), '');
  expect([(await afterPauses(clock, second)).path, leftovers()[0]]).toEqual([(await first).path, 1]);
});

sqliteTest(
  'twenty that are made at once, by sessions and by other processes, all succeed',
  async () => {
    const { start, cwd, storage, leftovers, runtime } = await inRepository();
    const others = [1, 2, 3].map(() => maker(storage, Array(5).fill({ cwd })).exit);
    await Promise.all(Array.from({ length: 5 }, () => start({ workspace: { type: 'worktree' } })));
    expect(await Promise.all(others)).toEqual(Array(3).fill([0, null]));
    expect([leftovers()[0], (await runtime.listWorktrees()).length]).toEqual([20, 15]);
  },
  120_000,
);
