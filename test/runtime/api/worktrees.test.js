import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { dieInStart } from '../../support/die-in-start.js';
import { inRepository } from '../../support/in-repository.js';
import { failure, scratch } from '../../support/puppet.js';
import { commit, git } from '../../support/repository.js';
import { scripted } from '../../support/scripted.js';
import { sqliteTest } from '../../support/stores.js';

const workspace = { type: 'worktree' };

test('a session works on a branch of its own, in the same subfolder, and comes back to it in another runtime', async () => {
  const { start, cwd, runtime, base, storage, launches } = await inRepository();
  writeFileSync(join(cwd, 'a.txt'), 'not committed\n');
  const session = await start({ workspace, cwd: join(cwd, 'src') });
  const { path, branch, ...rest } = await runtime.worktree(session.id);
  expect([session.cwd, launches[0].settings.cwd, (await runtime.listSessions())[0].cwd]).toEqual(
    Array(3).fill(join(path, 'src')),
  );
  expect([git(path, 'branch', '--show-current'), rest.base, readFileSync(join(path, 'a.txt'), 'utf8')]).toEqual([
    branch,
    base,
    'one\n',
  ]);
  expect((await session.fork()).cwd).toBe(session.cwd);
  await runtime.close();
  const later = await scripted([], { ...storage, stateDir: scratch() });
  expect((await later.runtime.openSession(session.id)).cwd).toBe(session.cwd);
});

test('the modes hold for the worktree, and the repository is outside it', async () => {
  let paths;
  const script = () => paths.map((path) => ({ tool: 'write', action: { type: 'edit', paths: [path] } }));
  const { start, cwd } = await inRepository({}, script);
  const session = await start({ workspace, permissions: 'allow-edits', onRequest: () => ({ type: 'deny' }) });
  paths = [join(session.cwd, 'a.txt'), join(cwd, 'a.txt'), join(session.cwd, '.git')];
  const { denied } = await (await session.send('Go')).outcome();
  expect(denied.flatMap(({ action }) => action.paths)).toEqual(paths.slice(1));
});

test('its diff has commits, changes and new files, applies to the repository, and leaves the index alone', async () => {
  const { closed, cwd, folder } = await inRepository();
  const { worktree } = await closed();
  const { path } = worktree;
  expect(await worktree.diff()).toBe('');
  commit(path, { 'a.txt': 'committed\n' });
  rmSync(join(path, 'src/b.txt'));
  const added = { ':new *.txt': 'né\n', 'image.bin': Buffer.from([0, 255, 1]), built: 'ignored' };
  for (const [name, data] of Object.entries(added)) writeFileSync(join(path, name), data);
  const status = git(path, 'status', '--porcelain');
  writeFileSync(join(folder, 'patch'), await worktree.diff());
  expect(git(path, 'status', '--porcelain')).toBe(status);
  git(cwd, 'apply', join(folder, 'patch'));
  for (const name of ['a.txt', ':new *.txt', 'image.bin'])
    expect(readFileSync(join(cwd, name))).toEqual(readFileSync(join(path, name)));
  expect(['src/b.txt', 'built'].filter((name) => existsSync(join(cwd, name)))).toEqual([]);
});

test.each([
  ['a changed file', (path) => writeFileSync(join(path, 'a.txt'), 'x'), /uncommitted/],
  ['a new file', (path) => writeFileSync(join(path, 'new'), 'x'), /uncommitted/],
  ['a repository inside', (path) => commit(join(path, 'inner'), { a: 'x' }), /uncommitted/],
  ['a commit', (path) => commit(path, { new: 'x' }), /commits that no other branch has/],
  [
    'a commit on no branch',
    (path) => [git(path, 'switch', '--quiet', '--detach'), commit(path, { new: 'x' })],
    /commits/,
  ],
  ['a commit, and no folder', (path) => [commit(path, { new: 'x' }), rmSync(path, { recursive: true })], /commits/],
])('one with %s is removed only by force', async (_, work, message) => {
  const { closed, leftovers } = await inRepository();
  const { worktree } = await closed();
  work(worktree.path);
  expect(await failure(worktree.remove())).toMatchObject({
    code: 'unsaved_work',
    message: expect.stringMatching(message),
  });
  expect(leftovers()[0]).toBe(1);
  await worktree.remove({ force: true });
  expect([...leftovers(), existsSync(worktree.path)]).toEqual([0, '', false]);
});

test('one whose work is merged is removed on request only, and not while a session is open in it', async () => {
  const { closed, cwd, runtime, leftovers } = await inRepository();
  const { id, worktree } = await closed();
  commit(worktree.path, { new: 'x' });
  git(cwd, 'merge', '--quiet', worktree.branch);
  const session = await runtime.openSession(id);
  const fork = await session.fork();
  await session.close();
  expect((await failure(worktree.remove({ force: true }))).code).toBe('session_owned');
  await fork.close();
  await runtime.deleteSession(fork.id);
  expect(leftovers()[0]).toBe(1);
  await worktree.remove();
  await worktree.remove();
  expect(leftovers()).toEqual([0, '']);
  expect(await failure(runtime.openSession(id))).toMatchObject({
    code: 'resume_failed',
    message: expect.stringContaining('was removed'),
  });
  expect((await failure(worktree.diff())).code).toBe('not_found');
});

test("it takes a branch and a base, runs no hook, and ignores the host's own GIT_DIR", async () => {
  const { run, runtime, cwd, base, folder } = await inRepository();
  commit(cwd, { later: 'x' });
  writeFileSync(join(cwd, '.git/hooks/post-checkout'), `#!/bin/sh\ntouch '${folder}/hooked'\n`, { mode: 0o755 });
  vi.stubEnv('GIT_DIR', '/nowhere');
  const options = { workspace: { ...workspace, branch: 'fix/it', base: 'main~1' }, sessionId: 's' };
  await run('Go', options);
  await run('Again', options);
  expect(await runtime.worktree('s')).toMatchObject({ branch: 'fix/it', base });
  expect(existsSync(join(folder, 'hooked'))).toBe(false);
});

test.each([
  [() => ({ cwd: scratch() }), /to be in a git repository/],
  [() => ({ workspace: { ...workspace, base: 'nope' } }), /no commit "nope"/],
  [() => ({ workspace: { ...workspace, branch: 'main', base: 'HEAD' } }), /'main' already exists/],
  [() => ({ workspace: { ...workspace, branch: 'main' } }), /'main' is already (checked out|used)/],
  [() => ({ workspace: { ...workspace, branch: 'a..b' } }), /not a valid branch name/],
  [() => ({ workspace: { ...workspace, copy: ['../.env'] } }), /a glob inside the repository/],
  [() => ({ workspace: { ...workspace, id: 'a', setup: ['make'] } }), /takes no .* "setup"/],
  [() => ({ workspace: { ...workspace, branch: '--force' } }), /leading dash/],
  [(cwd) => ({ cwd: mkdirSync(join(cwd, 'new'), { recursive: true }) }), /not committed/],
])('a worktree that cannot be had names the cause, and leaves nothing (%#)', async (options, message) => {
  const { start, cwd, leftovers } = await inRepository();
  expect(await failure(start({ workspace, ...options(cwd) }))).toMatchObject({
    code: 'invalid_options',
    message: expect.stringMatching(message),
  });
  expect([...leftovers(), git(cwd, 'branch', '--show-current')]).toEqual([0, '', 'main']);
});

test('a start that fails leaves no worktree, and a session without one says so', async () => {
  const { start, leftovers } = await inRepository({ adapter: { open: () => Promise.reject(new Error('No.')) } });
  await failure(start({ workspace }));
  expect(leftovers()).toEqual([0, '']);
  const plain = await scripted([]);
  expect((await failure(plain.runtime.worktree((await plain.start()).id))).message).toMatch(/has no worktree/);
});

test('a diff applies to the same bytes where text or a name is not UTF-8, and other files stay readable', async () => {
  const { closed, cwd, folder } = await inRepository();
  const latin = (text) => Buffer.from(text, 'latin1');
  commit(cwd, { '.gitattributes': '*.properties diff\n', 'old.properties': latin('café\none\n') });
  const { worktree } = await closed();
  const files = { 'old.properties': 'café\ntwo\n', 'new.properties': 'thé\n', 'né.txt': 'x\n', 'a.txt': 'plain\n' };
  const at = (root, name) => Buffer.concat([Buffer.from(`${root}/`), latin(name)]);
  for (const [name, text] of Object.entries(files)) writeFileSync(at(worktree.path, name), latin(text));
  const patch = await worktree.diff();
  expect(patch).toContain('\n+plain\n');
  writeFileSync(join(folder, 'patch'), patch);
  git(cwd, 'apply', join(folder, 'patch'));
  for (const [name, text] of Object.entries(files)) expect(readFileSync(at(cwd, name), 'latin1')).toBe(text);
});

test('a diff has the files of repositories inside and those added by force, and none that a sparse checkout lacks', async () => {
  const { closed, cwd } = await inRepository();
  git(cwd, 'sparse-checkout', 'set', 'lib');
  const { worktree } = await closed();
  const { path } = worktree;
  expect([existsSync(join(path, 'src')), await worktree.diff()]).toEqual([false, '']);
  for (const name of ['lib/staged', 'lib/loose', 'lib/loose/deeper']) commit(join(path, name), { x: name });
  git(path, 'update-index', '--assume-unchanged', 'a.txt');
  for (const name of ['a.txt', 'built', 'lib/loose/built']) writeFileSync(join(path, name), name);
  git(path, 'add', '--force', '--no-warn-embedded-repo', 'built', 'lib/staged');
  const objects = git(cwd, 'count-objects');
  expect((await worktree.diff()).match(/(?<=^diff --git a\/)\S+/gm)).toEqual([
    'a.txt',
    'built',
    'lib/loose/deeper/x',
    'lib/loose/x',
    'lib/staged/x',
  ]);
  expect(git(cwd, 'count-objects')).toBe(objects);
});

test('one is not removed while any session is open anywhere in it', async () => {
  const { closed, start } = await inRepository();
  const { worktree } = await closed();
  await start({ cwd: join(worktree.path, 'src') });
  expect((await failure(worktree.remove())).code).toBe('session_owned');
});

test('a run says where it worked, also without a store and when it is repeated', async () => {
  const { cwd } = await (await inRepository({ store: false })).run('Go', { workspace });
  expect(git(cwd, 'branch', '--show-current')).toMatch(/^reins\//);
  const { run, runtime } = await inRepository();
  const results = [await run('Go', { workspace, id: 'job' }), await run('Go', { workspace, id: 'job' })];
  expect(results.map((result) => result.cwd)).toEqual(Array(2).fill((await runtime.worktree('run-job')).path));
});

test.each([
  ['timeouts.startup', ({ clock }) => clock.advance(1000), 'timeout'],
  ["the runtime's close", ({ runtime }) => runtime.close(), 'runtime_closed'],
])('a checkout that hangs holds up no other, and ends with %s', async (_, end, code) => {
  const scene = await inRepository();
  const { start, cwd, base, folder, leftovers } = scene;
  const pipe = join(folder, 'pipe');
  execFileSync('mkfifo', [pipe]);
  commit(cwd, { '.gitattributes': 'src/b.txt filter=slow\n' });
  git(cwd, 'config', 'filter.slow.smudge', `echo $$ > '${pipe}'; exec sleep 600`);
  const hung = failure(start({ workspace, timeouts: { startup: 1000 } }));
  const filter = Number(await readFile(pipe, 'utf8'));
  await start({ workspace: { ...workspace, base, branch: 'other' } });
  await end(scene);
  expect((await hung).code).toBe(code);
  expect(leftovers()).toEqual([1, '']);
  expect(execFileSync('sh', ['-c', `ps -o stat= -p ${filter}; true`], { encoding: 'utf8' })).toMatch(/^(Z|$)/);
});

sqliteTest('what a killed start had made is undone, so that it can be tried again, unless it has work', async () => {
  const { start, runtime, cwd, storage } = await inRepository();
  const on = (branch) => ({ cwd, workspace: { ...workspace, branch }, seed: { '.npmrc': 'made-up' } });
  const seeds = () => readdirSync(storage.stateDir, { recursive: true }).filter((name) => name.endsWith('.npmrc'));
  await dieInStart(storage, on('fix'));
  expect(seeds()).toHaveLength(1);
  const session = await start(on('fix'));
  await session.close();
  expect(seeds()).toHaveLength(1);
  await (await runtime.worktree(session.id)).remove();

  await dieInStart(storage, on('fix'));
  const [name] = readdirSync(join(storage.stateDir, 'worktrees'));
  const work = join(storage.stateDir, 'worktrees', name, 'work');
  writeFileSync(work, 'x');
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  await runtime.listSessions();
  expect([existsSync(work), seeds().length, warn.mock.calls[0][0]]).toEqual([
    true,
    1,
    expect.stringMatching(/uncommitted/),
  ]);
});
