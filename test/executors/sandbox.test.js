import {
  chownSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { failure, firstOf, scratch } from '../support/puppet.js';
import { commit, git } from '../support/repository.js';
import { shellAgent } from './shell-agent.js';
import { doomedHost, eventually, litter, shells } from './support.js';

const executor = { type: 'sandbox' };

/** A folder that a sandbox shows, unlike those in /tmp. */
function inPlainView() {
  const folder = mkdtempSync('/var/lib/reins-test-');
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** The user's home holds a secret and the workspace. */
async function sandboxed(options) {
  const root = inPlainView();
  const [home, cwd] = [join(root, 'user'), join(root, 'user', `it's "my" $WORK`)];
  commit(cwd, { 'a.txt': 'one\n' });
  writeFileSync(join(home, 'secret'), 'made-up');
  vi.stubEnv('HOME', home);
  return { ...(await shells({ executor, cwd }, { folder: root, ...options })), root, home, cwd };
}

test('only the workspace and its own home take writes, and the rest of the home and the store are hidden', async () => {
  const { start, root, home, cwd, store, stateDir } = await sandboxed();
  const { sh } = await start();
  expect(await sh('echo two >> a.txt && echo x > "$HOME/note" && echo x > /tmp/scratch && git status --short')).toBe(
    'ok: M a.txt',
  );
  expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('one\ntwo\n');
  for (const path of [
    `${root}/new`,
    `${home}/new`,
    `${stateDir}/new`,
    '/etc/new',
    '.git/hooks/pre-commit',
    '.git/config',
  ]) {
    expect(await sh(`echo x >> ${path}`)).toMatch(/^failed:.*Read-only/);
  }
  expect(await sh(`mv .git gone || mount -o remount,rw / || umount ${home}`)).toMatch(/^failed/);
  expect(await sh(`ls -A ${home}; cat ${store} ${store}-wal 2> /dev/null; ls -A /run`)).toBe(`ok:it's "my" $WORK`);
  expect(await sh(`grep -l made-up /proc/*/root${home}/secret || kill -0 ${process.pid}`)).toMatch(/^failed/);
  expect(await sh('ls /proc | grep -c "^[0-9]"')).toMatch(/^ok:\d$/);
  expect(await (await start()).sh('cat "$HOME/note" /tmp/scratch "$HOME"/../*/note')).not.toMatch(/^x$/m);
});

test("the host's credentials stay out, but for the agent's own and those that the caller passes", async () => {
  const hosts = {
    GITHUB_TOKEN: 'withheld',
    AWS_SECRET_ACCESS_KEY: 'withheld',
    PGPASSWORD: 'withheld',
    JDBC_URL: 'jdbc:postgresql://db/app?user=me&password=withheld',
    DATABASE_URL: 'postgres://me:withheld@db/',
  };
  const kept = { COLORTERM: 'kept', OWN_KEY: 'kept', NPM_TOKEN: 'kept', ftp_proxy: 'http://me:kept@127.0.0.1:9' };
  for (const [name, value] of Object.entries({ ...hosts, ...kept })) vi.stubEnv(name, value);
  const agent = { ...shellAgent, isOwnKey: (name) => name === 'OWN_KEY' };
  const { start } = await sandboxed({ adapters: [agent] });
  const { sh } = await start({ env: { NPM_TOKEN: process.env.NPM_TOKEN } });
  const look =
    "cat /proc/[0-9]*/environ | tr '\\0' '\\n' | grep -E '[=:](withheld|kept)' | cut -d= -f1 | LC_ALL=C sort -u | xargs";
  expect(await sh(look)).toBe('ok:COLORTERM NPM_TOKEN OWN_KEY ftp_proxy');
});

test('a workspace in /tmp has no writable folder above it', async () => {
  const cwd = join(scratch(), 'work');
  mkdirSync(cwd);
  const { sh } = await (await shells({ executor, cwd })).start();
  expect([await sh('touch here'), await sh('touch ../beside')]).toEqual(['ok:', expect.stringMatching(/Read-only/)]);
});

test('further paths can be shown, opened and hidden', async () => {
  const { start, root, home } = await sandboxed();
  const cache = join(home, 'cache');
  mkdirSync(cache);
  writeFileSync(join(root, 'token'), 'made-up');
  const { sh } = await start({
    executor: { ...executor, readable: ['~/secret'], writable: [cache], hidden: [join(root, 'token')] },
  });
  expect(await sh(`touch ${cache}/new; cat ${root}/token 2> /dev/null; cat ${home}/secret`)).toBe('ok:made-up');
  expect(readdirSync(cache)).toEqual(['new']);
});

test('a program and a skill in the hidden home are shown, and nothing beside them', async () => {
  const { start, home, hosts } = await sandboxed();
  for (const folder of ['bin', 'lib/node_modules/tool', 'skill']) mkdirSync(join(home, folder), { recursive: true });
  writeFileSync(join(home, 'lib/node_modules/tool/main'), '#!/bin/sh\nexec sh "$@"\n', { mode: 0o755 });
  symlinkSync('../lib/node_modules/tool/main', join(home, 'bin/tool'));
  for (const name of ['bin/other', 'skill/notes']) writeFileSync(join(home, name), 'text');
  writeFileSync(join(home, 'skill/SKILL.md'), '---\ndescription: Helps\n---\n');
  const { sh } = await start({
    executable: 'tool',
    env: { PATH: `${home}/bin:/usr/bin:/bin` },
    skills: [join(home, 'skill')],
  });
  expect(await sh(`ls ${home}/bin; cat ${hosts[0].skillsFolder}/skill/notes`)).toBe('ok:tool\ntext');
});

test('a link that the agent leaves in its home leads the host nowhere', async () => {
  const { start, home, root } = await sandboxed();
  writeFileSync(join(home, 'login'), 'the original');
  writeFileSync(join(root, 'lent'), 'lent');
  const session = await start({ copyLogin: { file: join(root, 'lent') } });
  expect(await session.sh(`cat ~/.shell/login && rm -r ~/.shell && ln -s ${home} ~/.shell`)).toBe('ok:lent');
  await session.close();
  expect(readFileSync(join(home, 'login'), 'utf8')).toBe('the original');
});

test('a killed host takes every process and a lent login with it, even a daemon with no environment', async () => {
  const cwd = scratch();
  const file = join(cwd, 'login');
  writeFileSync(file, 'lent');
  const { command, count } = litter();
  const { host, answer } = await doomedHost(
    { executor, cwd, copyLogin: { file } },
    `${command.replace('setsid', 'env -i setsid')} echo ~`,
  );
  const copy = join(answer.slice('ok:'.length), '.shell/login');
  await eventually(() => [count(), existsSync(copy)]).toEqual([3, true]);
  host.kill('SIGKILL');
  await eventually(() => [count(), existsSync(copy)]).toEqual([0, false]);
});

test('a session sleeps unless a command has left a process', async () => {
  const { start } = await sandboxed({ limits: { idleMs: 300 } });
  const busy = await start();
  await busy.sh('sleep 0.05; sleep 600 > /dev/null 2>&1 &');
  const quiet = await start();
  await quiet.sh('true');
  await firstOf(quiet.events({ after: 'now' }), 'session.asleep');
  expect(busy.status.state).toBe('idle');
});

test.each([
  ['is missing', undefined, 'not_installed', /apt-get install bubblewrap/],
  [
    'has no namespaces',
    'echo "bwrap: No permissions to create new namespace" >&2; exit 1',
    'launch_failed',
    /cannot be enforced.*No permissions/s,
  ],
])('nothing starts where bubblewrap %s', async (_, script, code, message) => {
  const { start, hosts, root } = await sandboxed();
  if (script) writeFileSync(join(root, 'bwrap'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  vi.stubEnv('PATH', root);
  expect(await failure(start())).toMatchObject({ code, message: expect.stringMatching(message) });
  expect(hosts).toEqual([]);
});

test("the user's whole home is refused as a workspace", async () => {
  const { start, home } = await sandboxed();
  expect((await failure(start({ cwd: home }))).message).toMatch(/holds your whole home/);
});

test("a login outside the user's home is hidden too", async () => {
  const { start, root } = await sandboxed();
  const logins = ['shell/login', 'codex/auth.json', 'claude/.credentials.json', 'lent'];
  for (const folder of ['shell', 'codex', 'claude']) mkdirSync(join(root, folder));
  for (const name of logins) writeFileSync(join(root, name), 'made-up');
  vi.stubEnv('SHELL_HOME', join(root, 'shell'));
  vi.stubEnv('CODEX_HOME', join(root, 'codex'));
  vi.stubEnv('CLAUDE_SECURESTORAGE_CONFIG_DIR', join(root, 'claude'));
  const { sh } = await start({ copyLogin: { file: join(root, 'lent') } });
  expect(await sh(`cat ~/.shell/login; cd ${root}; cat ${logins.join(' ')} 2> /dev/null; true`)).toBe('ok:made-up');
});

test("a hidden path is hidden although it is git's, and also in a worktree", async () => {
  const { start, cwd } = await sandboxed();
  commit(cwd, { 'keys/a': 'made-up', 'src/b': 'two' });
  const hiding = { ...executor, hidden: [join(cwd, '.git'), join(cwd, 'keys')] };
  expect(await (await start({ executor: hiding })).sh('find .git keys -type f; cat src/b')).toBe('ok:two');
  const { sh } = await start({ executor: hiding, cwd: join(cwd, 'src'), workspace: { type: 'worktree' } });
  expect(await sh('ls ../keys; git log 2> /dev/null; cat b')).toBe('ok:two');
});

test("git reads the history from a subfolder and from the user's own worktree, and no more of them is shown", async () => {
  const { start, cwd, home } = await sandboxed();
  commit(cwd, { 'src/b': 'two', '.gitignore': '.env\n' });
  const linked = join(home, 'linked');
  git(cwd, 'worktree', 'add', '--quiet', linked);
  for (const top of [cwd, linked]) writeFileSync(join(top, '.env'), 'made-up');
  for (const folder of [join(cwd, 'src'), join(linked, 'src'), linked]) {
    const { sh } = await start({ cwd: folder });
    expect(await sh('touch .env; git status --short; git log -1 --format=%s')).toBe('ok:Work');
    expect([await sh('cat ../.env'), await sh('git branch new')]).toEqual([
      expect.stringMatching(/^failed/),
      expect.stringMatching(/Read-only/),
    ]);
  }
});

test('git calls no file deleted that is merely hidden, also after you have worked in the repository', async () => {
  const { start, cwd } = await sandboxed();
  commit(cwd, {
    'src/b': 'two',
    'src/gone': 'x',
    'src/keys/c': 'made-up',
    'src/keys/shown/d': 'x',
    'src/e.pem': 'made-up',
    'döcs/"f"': 'x',
  });
  const { sh } = await start({
    cwd: join(cwd, 'src'),
    executor: { ...executor, hidden: [join(cwd, 'src/keys')], readable: [join(cwd, 'src/keys/shown')] },
    rules: { deny: [{ read: '*.pem' }] },
  });
  writeFileSync(join(cwd, 'src/keys/shown/d'), 'changed');
  expect(await sh('rm gone; git status --porcelain; git grep made-up; true')).toBe(
    'ok: D src/gone\n M src/keys/shown/d',
  );
  expect(git(cwd, 'ls-files', '-t')).not.toMatch(/^S/m);

  git(cwd, 'switch', '--quiet', '--create', 'next');
  commit(cwd, { 'later/g': 'x' });
  git(cwd, 'pack-refs', '--all');
  expect(await sh('git status --porcelain --branch')).toBe('ok:## next');
});

test('git follows a checkout of yours that removes files which the sandbox covers, and they stay removed', async () => {
  const { start, cwd } = await sandboxed();
  commit(cwd, { 'src/b': 'two' });
  git(cwd, 'branch', 'earlier');
  commit(cwd, { 'src/e.pem': 'made-up', '.gitignore': 'x' });
  const { sh } = await start({ cwd: join(cwd, 'src'), rules: { deny: [{ read: '*.pem' }] } });
  expect(await sh('git status --porcelain --branch')).toBe('ok:## main');
  git(cwd, 'switch', '--quiet', 'earlier');
  expect(await sh('git status --porcelain --branch .')).toBe('ok:## earlier');
  expect(git(cwd, 'status', '--porcelain')).toBe('');
});

test('git works in a submodule that you add while the session is open', async () => {
  const { start, cwd, home } = await sandboxed();
  commit(cwd, { 'src/b': 'two' });
  commit(join(home, 'library'), { c: 'three' });
  const { sh } = await start({ cwd: join(cwd, 'src') });
  expect(await sh('git status --porcelain')).toBe('ok:');
  git(cwd, '-c', 'protocol.file.allow=always', 'submodule', '--quiet', 'add', join(home, 'library'), 'src/library');
  commit(cwd, {});
  expect(await sh('git status --porcelain && git -C library log --format=%s')).toBe('ok:Work');
});

const AS_AGENT = 'git -c user.name=A -c user.email=a@example.com';

test.each([
  ['is shown in part', '', { readable: ['keys/shown'], writable: ['.git'] }],
  ['is not shown', '', { writable: ['.git'] }],
  ['is in a repository below the workspace', 'inner', {}],
])('no way to commit drops the files of a hidden folder that %s', async (_, below, paths) => {
  const { start, cwd } = await sandboxed();
  const top = join(cwd, below);
  commit(top, { b: 'two', 'keys/"c"': 'made-up', 'keys/deep/d': 'made-up', 'keys/shown/e': 'x' });
  writeFileSync(join(top, '.git/hooks/commit-msg'), '#!/bin/sh\necho Hooked > "$1"\n', { mode: 0o755 });
  const listed = Object.entries({ ...paths, hidden: ['keys'] }).map(([name, list]) => [
    name,
    list.map((path) => join(top, path)),
  ]);
  const { sh } = await start({ executor: { ...executor, ...Object.fromEntries(listed) } });
  const edit = `cd './${below}'; echo more >> b`;
  for (const command of ['commit -am Mine', 'commit -m Mine .', `add --all; ${AS_AGENT} commit -m Mine`]) {
    expect(await sh(`${edit}; ${AS_AGENT} ${command}`)).toMatch(/^ok/);
    expect([git(top, 'show', '--name-status', '--format=%s'), git(top, 'status', '--short')]).toEqual([
      'Hooked\n\nM\tb',
      '',
    ]);
  }
  const head = git(top, 'rev-parse', 'HEAD');
  expect(await sh(`${edit}; ${AS_AGENT} commit --no-verify -m Mine .`)).toMatch(/^failed.*the sandbox hides/s);
  expect(git(top, 'rev-parse', 'HEAD')).toBe(head);
  await sh(`cd './${below}'; rm b; ${AS_AGENT} commit -am Mine`);
  expect(git(top, 'show', '--name-status', '--format=')).toBe('D\tb');
});

test("a hidden file's deletion that was made elsewhere can be pulled, picked and amended", async () => {
  const { start, cwd } = await sandboxed();
  commit(cwd, { 'keys/b': 'made-up', 'keys/c': 'made-up', 'keys/shown/d': 'x' });
  const other = join(cwd, '.git/other');
  git(cwd, 'clone', '--quiet', '.', other);
  for (const name of ['keys/b', 'keys/c']) {
    git(other, 'rm', '--quiet', name);
    git(other, 'commit', '--message', name);
    if (name === 'keys/b') git(other, 'switch', '--quiet', '--create', 'side');
  }
  const paths = { writable: [join(cwd, '.git')], hidden: [join(cwd, 'keys')], readable: [join(cwd, 'keys/shown')] };
  const { sh } = await start({ executor: { ...executor, ...paths } });
  for (const command of [
    'pull --ff-only .git/other main',
    'fetch .git/other side:side',
    'cherry-pick -x side',
    'commit --amend -m Mine',
  ])
    expect(await sh(`${AS_AGENT} ${command}`)).toMatch(/^ok/);
  expect(git(cwd, 'log', '-2', '--name-status', '--format=%s')).toBe('Mine\n\nD\tkeys/c\nkeys/b\n\nD\tkeys/b');
});

test('the temporary files of hosts with another TMPDIR are hidden, whether they started before or after', async () => {
  const { start, cwd } = await sandboxed();
  const root = scratch();
  const leaveSecret = async (name) => {
    const [other, usual] = [await shells({ cwd }), process.env.TMPDIR];
    mkdirSync(join(root, name));
    vi.stubEnv('TMPDIR', join(root, name));
    await other.start();
    const file = join(await other.hosts[0].tempDir(), 'secret');
    vi.stubEnv('TMPDIR', usual);
    writeFileSync(file, name);
    return file;
  };
  const before = await leaveSecret('before');
  const { sh } = await start({ executor: { ...executor, readable: [root] } });
  expect(await sh(`cat ${before} ${await leaveSecret('after')} 2> /dev/null; true`)).toBe('ok:');
  expect(before).toContain(root);
});

test("nothing is written to a folder in /tmp that has this user's name and another owner", async () => {
  const foreign = scratch();
  chownSync(foreign, 1234, 1234);
  const common = `/tmp/reins-${process.getuid()}`;
  mkdirSync(common, { recursive: true, mode: 0o700 });
  const swap = ['unshare', '--mount', 'sh', '-c', `mount --bind ${foreign} ${common} && exec "$@"`, 'sh'];
  const { answer } = await doomedHost({ executor, cwd: scratch() }, 'true', [...swap, 'env', `TMPDIR=${scratch()}`]);
  expect([answer, readdirSync(foreign)]).toEqual(['ok:', []]);
});

test('a commit from a subfolder deletes neither the files around it nor hidden ones', async () => {
  const { start, cwd, home } = await sandboxed();
  commit(cwd, { 'src/b': 'two', 'src/locked/c': 'made-up', 'keys/d': 'made-up', 'docs/e': 'three' });
  const linked = join(home, 'linked');
  git(cwd, 'worktree', 'add', '--quiet', linked);
  for (const top of [cwd, linked]) {
    const { sh } = await start({
      cwd: join(top, 'src'),
      executor: { ...executor, writable: [join(cwd, '.git')], hidden: [join(top, 'keys')] },
      rules: { deny: [{ read: 'locked' }] },
    });
    await sh('echo more >> b && git add --all && git -c user.name=A -c user.email=a@example.com commit -am Mine');
    expect(git(top, 'show', '--name-status', '--format=%s').trim()).toBe('Mine\n\nM\tsrc/b');
    expect(await sh('cat ../keys/d locked/c')).not.toContain('made-up');
    expect(await sh('echo x >> ../a.txt')).toMatch(/Read-only/);
  }
});

test('an agent that commits in a worktree does not see the checkout around it', async () => {
  const { start, cwd } = await sandboxed();
  commit(cwd, { 'src/b': 'two' });
  writeFileSync(join(cwd, '.env'), 'made-up');
  const linked = join(cwd, '.worktrees', 'task');
  git(cwd, 'worktree', 'add', '--quiet', linked);
  const { sh } = await start({ cwd: linked, executor: { ...executor, writable: [join(cwd, '.git')] } });
  await sh('echo more >> src/b && git -c user.name=A -c user.email=a@example.com commit -am Mine');
  expect(git(linked, 'show', '--name-status', '--format=%s').trim()).toBe('Mine\n\nM\tsrc/b');
  expect(await sh('cat ../../.env')).toMatch(/No such file/);
});

test('an agent may not commit to a repository that has to stay hidden around it', async () => {
  const { start, cwd, home } = await sandboxed();
  commit(cwd, { 'src/b': 'two' });
  mkdirSync(join(home, 'plain'));
  git(home, 'init', '--quiet');
  for (const [top, folder, hidden] of [
    [home, 'plain', []],
    [cwd, 'src', [cwd]],
  ]) {
    const starting = start({
      cwd: join(top, folder),
      executor: { ...executor, writable: [join(top, '.git')], hidden },
    });
    await expect(starting).rejects.toMatchObject({
      code: 'invalid_options',
      message: expect.stringContaining('would delete'),
    });
  }
});

test("a .git file shows no repository that does not name it, and the home's own repository stays hidden", async () => {
  const { start, home } = await sandboxed();
  const [other, cwd] = [join(home, 'other'), join(home, 'plain')];
  git(home, 'init', '--quiet');
  commit(other, { a: 'x' });
  git(other, 'worktree', 'add', '--quiet', join(home, 'linked'));
  mkdirSync(cwd);
  for (const target of ['.git', '.git/worktrees/linked']) {
    writeFileSync(join(cwd, '.git'), `gitdir: ${join(other, target)}\n`);
    expect(await (await start({ cwd })).sh(`ls -A ${home}`)).toBe('ok:plain');
  }
});

const DENIED = { deny: [{ read: '.env' }, { read: '**/*.pem' }, { edit: 'locked' }] };

test('a denied path that appears or is replaced later is closed from the next turn, and leaves nothing behind', async () => {
  const { start, cwd } = await sandboxed();
  const { sh } = await start({ rules: DENIED });
  const readsSecret = async () => (await sh('cat .env deep/key.pem')).includes('made-up');
  expect(await sh('ls -A')).toBe('ok:.git\na.txt');

  for (const folder of ['deep', 'locked']) mkdirSync(join(cwd, folder));
  for (const file of ['.env', 'deep/key.pem']) writeFileSync(join(cwd, file), 'made-up');
  expect([await readsSecret(), await sh('touch locked/new')]).toEqual([false, expect.stringMatching(/Read-only/)]);
  rmSync(join(cwd, '.env'));
  writeFileSync(join(cwd, '.env'), 'made-up');
  expect(await readsSecret()).toBe(false);

  // The same sandbox serves while nothing is new.
  const mark = await sh('touch /tmp/mark');
  writeFileSync(join(cwd, '.env'), 'made-up, and written in place');
  expect([mark, await readsSecret(), await sh('ls /tmp/mark')]).toEqual(['ok:', false, 'ok:/tmp/mark']);
});

test('a new sandbox that ends background work says so', async () => {
  const { start, cwd } = await sandboxed();
  const session = await start({ rules: DENIED });
  const { sh } = session;
  await sh('sleep 600 >/dev/null 2>&1 &');
  writeFileSync(join(cwd, '.env'), 'made-up');
  expect(await sh('cat .env')).not.toContain('made-up');
  expect((await firstOf(session.events(), 'warning')).data.code).toBe('sandbox_renewed');
});

test('a conversation that cannot move to a new sandbox gets no prompt while a denied path shows', async () => {
  const capabilities = { ...shellAgent.capabilities, resume: 'unsupported' };
  const { start, cwd } = await sandboxed({ adapters: [{ ...shellAgent, capabilities }] });
  const { sh } = await start({ rules: DENIED });
  await sh('true');
  writeFileSync(join(cwd, '.env'), 'made-up');
  expect(await failure(sh('cat .env'))).toMatchObject({ code: 'unsupported', uncertain: false });
  rmSync(join(cwd, '.env'));
  expect(await sh('true')).toBe('ok:');
});
