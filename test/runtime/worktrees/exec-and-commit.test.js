import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { inRepository } from '../../support/in-repository.js';
import { failure } from '../../support/puppet.js';
import { commit, git } from '../../support/repository.js';

const isGone = (pid) => /^(Z|$)/.test(String(execFileSync('sh', ['-c', `ps -o stat= -p ${Number(pid)}; true`])));

test('a command gives its exit code and its output, with no input, and a list of words meets no shell', async () => {
  const { create, cwd } = await inRepository();
  vi.stubEnv('GIT_DIR', '/nowhere');
  const worktree = await create({ cwd: join(cwd, 'src'), env: { A: 'one', MY_TOKEN: 'made-up-secret' } });
  const parts = [];
  const options = { env: { B: 'two' }, onOutput: (text) => parts.push(text) };
  const result = await worktree.exec('cat; cat b.txt; echo; echo $A $B $MY_TOKEN >&2; printf é; exit 3', options);
  expect(result).toEqual({ exitCode: 3, output: 'two\n\none two [redacted]\né', truncated: false });
  expect(parts.join('')).toBe(result.output);
  expect((await worktree.exec(['printf', '%s', '$A; `b`'])).output).toBe('$A; `b`');
  expect((await worktree.exec('git branch --show-current')).output).toBe(`${worktree.branch}\n`);
  expect((await worktree.exec(['no-such-program'])).exitCode).toBe(127);
  const long = await worktree.exec('seq 100000');
  expect([long.output.length, long.output.slice(-7), long.truncated]).toEqual([100_000, '100000\n', true]);
  expect((await failure(worktree.exec(' '))).code).toBe('invalid_options');
  await worktree.remove();
  expect((await failure(worktree.exec('true'))).code).toBe('not_found');
});

test('what a command leaves running is not waited for, and is ended', async () => {
  const worktree = await (await inRepository()).create();
  expect(isGone((await worktree.exec('sleep 600 & echo $!')).output)).toBe(true);
});

test.each([
  ['its deadline', ({ clock }) => clock.advance(5_000), 'timeout'],
  ['its signal', ({ giveUp }) => giveUp.abort(), 'cancelled'],
  ["the runtime's close", ({ runtime }) => runtime.close(), 'runtime_closed'],
])('a command that hangs ends with %s, and has no result under its id', async (_, end, code) => {
  const scene = { ...(await inRepository()), giveUp: new AbortController() };
  const worktree = await scene.create();
  const line = '[ -e built ] && exit 7; touch built; sleep 600 & echo $!; wait';
  let hung;
  const pid = await new Promise((onOutput) => {
    hung = failure(worktree.exec(line, { id: 'check', timeoutMs: 5_000, signal: scene.giveUp.signal, onOutput }));
  });
  await end(scene);
  expect([(await hung).code, isGone(pid)]).toEqual([code, true]);
  if (code !== 'runtime_closed') expect((await worktree.exec(line, { id: 'check' })).exitCode).toBe(7);
});

test('a command that has ended under an id is not run again', async () => {
  const { create, runtime } = await inRepository();
  const worktree = await create();
  const count = (handle, id) => handle.exec('echo x >> built; cat built; false', { id });
  const results = await Promise.all([count(worktree, 'a'), count(await runtime.worktree(worktree.id), 'a')]);
  expect(results).toEqual(Array(2).fill({ exitCode: 1, output: 'x\n', truncated: false }));
  expect((await count(worktree, 'b')).output).toBe('x\nx\n');
  expect((await failure(worktree.exec('true', { id: 'a' }))).code).toBe('conflict');
});

test('a commit takes all that is not ignored, runs no hook, leaves the main checkout alone, and is never empty', async () => {
  const { closed, cwd, base, folder } = await inRepository();
  vi.stubEnv('GIT_CONFIG_GLOBAL', '/dev/null');
  for (const hook of ['pre-commit', 'reference-transaction'])
    writeFileSync(join(cwd, '.git/hooks', hook), `#!/bin/sh\ntouch '${folder}/hooked'\n`, { mode: 0o755 });
  const { worktree } = await closed();
  expect(await worktree.commit('Nothing')).toEqual({ commit: base, created: false });
  await worktree.exec('echo x > a.txt; rm src/b.txt; touch built ./-new');
  const patch = await worktree.diff();
  const message = '--amend `it`\n\n# Why: é';
  const made = await worktree.commit(message);
  expect(git(cwd, 'show', '--name-status', '--format=%P %an %B', worktree.branch)).toBe(
    `${base} Reins ${message}\n\n\nA\t-new\nM\ta.txt\nD\tsrc/b.txt`,
  );
  expect(await worktree.commit(message)).toEqual({ commit: made.commit, created: false });
  expect([worktree.path, cwd].map((each) => git(each, 'status', '--short'))).toEqual(['', '']);
  expect([await worktree.diff(), existsSync(join(folder, 'hooked')), made.created]).toEqual([patch, false, true]);

  git(cwd, 'config', 'user.name', 'Grace');
  git(cwd, 'config', 'user.email', 'grace@example.test');
  await worktree.exec('touch more');
  await worktree.commit('More', { author: { name: 'Ada', email: 'ada@example.test' } });
  expect(git(worktree.path, 'log', '-1', '--format=%ae %ce')).toBe('ada@example.test grace@example.test');
});

test.each([
  ['nothing', undefined],
  ['the branch', (worktree) => `refs/heads/${worktree.branch}.lock`],
  ['the index', () => 'index.lock'],
])('a commit that was cut off before %s moved is finished by a repeat of its id, and made once', async (_, lockOf) => {
  const worktree = await (await inRepository()).create();
  const { path } = worktree;
  await worktree.exec('touch first');
  if (lockOf) {
    const lock = git(path, 'rev-parse', '--path-format=absolute', '--git-path', lockOf(worktree));
    writeFileSync(lock, '');
    expect((await failure(worktree.commit('Work', { id: 'step' }))).code).toBe('workspace');
    rmSync(lock);
  } else await worktree.commit('Work', { id: 'step' });
  await worktree.exec('touch later');
  expect(await worktree.commit('Work', { id: 'step' })).toEqual({
    commit: git(path, 'rev-parse', 'HEAD'),
    created: true,
  });
  expect([git(path, 'rev-list', '--count', 'HEAD'), git(path, 'status', '--short')]).toEqual(['2', '?? later']);
});

test("a commit runs no filter of a repository inside, and is refused off the worktree's branch", async () => {
  const { create, folder } = await inRepository();
  const worktree = await create();
  const inner = join(worktree.path, 'inner');
  commit(inner, { x: 'one', '.gitattributes': '* filter=own\n' });
  git(inner, 'config', 'filter.own.clean', `touch '${folder}/filtered'; cat`);
  writeFileSync(join(inner, 'x'), 'two');
  await worktree.commit('Work');
  expect([git(worktree.path, 'show', 'HEAD:inner/x'), existsSync(join(folder, 'filtered'))]).toEqual(['two', false]);
  git(worktree.path, 'switch', '--quiet', '--create', 'other');
  expect((await failure(worktree.commit('Work'))).message).toMatch(/no longer on the branch/);
});

test('a commit is signed if the settings say so, and a key that fails leaves the branch where it was', async () => {
  const { create, cwd, folder, base } = await inRepository();
  const [key, signers] = [join(folder, 'key'), join(folder, 'signers')];
  const settings = {
    'commit.gpgSign': 'yes',
    'gpg.format': 'ssh',
    'user.signingKey': key,
    'gpg.ssh.allowedSignersFile': signers,
  };
  for (const setting of Object.entries(settings)) git(cwd, 'config', ...setting);
  const worktree = await create();
  writeFileSync(join(worktree.path, 'a.txt'), 'signed\n');
  const refusal = { code: 'workspace', message: expect.stringContaining(key) };
  expect(await failure(worktree.commit('Sign', { id: 'once' }))).toMatchObject(refusal);
  expect(git(cwd, 'rev-parse', worktree.branch).trim()).toBe(base);

  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  writeFileSync(signers, `test ${readFileSync(`${key}.pub`)}`);
  const { commit: made } = await worktree.commit('Sign', { id: 'once' });
  expect(git(cwd, 'log', '-1', '--format=%G? %s', made).trim()).toBe('G Sign');
});

test('a new file that any session there may not read is in no commit or diff, though it is no longer ignored', async () => {
  const { create, run, runtime, cwd } = await inRepository();
  writeFileSync(join(cwd, 'built'), 'quince\n');
  const worktree = await create({ copy: ['built'] });
  const rules = { deny: [{ read: 'built' }, { read: 'keys/**' }] };
  await run('Go', { sessionId: 'coder', workspace: { type: 'worktree', id: worktree.id }, rules });
  await runtime.deleteSession('coder');
  await worktree.exec(
    'echo keys > .gitignore; mkdir keys; echo quince > \'keys/é "1"\'; git add -f keys; echo 3 > c.txt',
  );
  expect(await worktree.diff()).not.toContain('quince');
  expect(await worktree.commit('Work')).toMatchObject({ created: true, leftOut: ['built', 'keys/é "1"'] });
  expect(git(worktree.path, 'show', '--name-only', '--format=')).toBe('.gitignore\nc.txt');
  expect(await worktree.commit('Again')).toMatchObject({ created: false, leftOut: ['built'] });
  expect(readFileSync(join(worktree.path, 'built'), 'utf8')).toBe('quince\n');
});

test('that holds too for a session that was given only a `cwd` in the worktree', async () => {
  const { create, run } = await inRepository();
  const worktree = await create();
  await worktree.exec('mkdir app; echo quince > app/key; echo 3 > key');
  await run('Go', { cwd: join(worktree.path, 'app'), workspace: undefined, rules: { deny: [{ read: './key' }] } });
  expect(await worktree.diff()).not.toContain('quince');
  expect(await worktree.commit('Work')).toMatchObject({ created: true, leftOut: ['app/key'] });
});
