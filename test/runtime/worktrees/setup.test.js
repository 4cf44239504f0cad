import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { dieInStart } from '../../support/die-in-start.js';
import { inRepository } from '../../support/in-repository.js';
import { failure, scratch } from '../../support/puppet.js';
import { commit, git } from '../../support/repository.js';
import { sqliteTest } from '../../support/stores.js';

const worktree = (more) => ({ workspace: { type: 'worktree', ...more } });
const read = (...path) => readFileSync(join(...path), 'utf8');

function write(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text, { mode: 0o700 });
  }
}

/** The text of a closed session's setup events. */
async function setupOutput(runtime, id) {
  let text = '';
  for await (const { type, data } of (await runtime.viewSession(id)).events({ after: 0 })) {
    if (type === 'session.ready') return text;
    text += data.text;
  }
}

test('it gets the ignored files that `copy` and .worktreeinclude name, as they are, and no others', async () => {
  const { start, cwd, runtime } = await inRepository();
  commit(cwd, {
    '.gitignore': '.env*\nnode_modules/\nbuilt\n',
    '.worktreeinclude': '# Ours\n.env*\n!.env.prod\na.txt\n',
  });
  const odd = 'node_modules/-a\\b "c"\n:d';
  write(cwd, {
    '.env': 'A=1',
    'src/.env': 'B=2',
    '.env.prod': 'no',
    built: 'no',
    'a.txt': 'changed',
    'notes.md': 'no',
  });
  write(cwd, {
    [odd]: 'odd',
    'node_modules/x/run': '#!/bin/sh\necho ran',
    '.venv/.gitignore': '*',
    '.venv/lib': 'lib',
  });
  symlinkSync('x/run', join(cwd, 'node_modules/run'));
  const { cwd: there, id } = await start(worktree({ copy: ['node_modules', './.venv', '*.md'] }));
  expect(['.env', 'src/.env', 'a.txt', odd, '.venv/lib'].map((name) => read(there, name))).toEqual([
    'A=1',
    'B=2',
    'one\n',
    'odd',
    'lib',
  ]);
  expect(['.env.prod', 'built', 'notes.md'].filter((name) => existsSync(join(there, name)))).toEqual([]);
  const link = join(there, 'node_modules/run');
  expect([readlinkSync(link), String(execFileSync(link)), git(there, 'status', '--short')]).toEqual([
    'x/run',
    'ran\n',
    '',
  ]);
  expect(await setupOutput(runtime, id)).toBe('notes.md was not copied, since git does not ignore it.\n');
});

test('a .worktreeinclude that Windows saved works, and one that git cannot read is refused', async () => {
  const { start, cwd } = await inRepository();
  const saved = (content) => {
    write(cwd, { built: 'x', '.worktreeinclude': content });
    return start(worktree());
  };
  expect(read((await saved('\uFEFFbuilt\r\n')).cwd, 'built')).toBe('x');
  for (const content of [Buffer.from('\uFEFFbuilt\r\n', 'utf16le'), 'built\r.env\r']) {
    await expect(saved(content)).rejects.toMatchObject({
      code: 'workspace',
      message: expect.stringMatching(/\.worktreeinclude.*UTF-8/),
    });
  }
});

test("a copy follows no committed link, and leaves out Reins' own files and those that a rule denies by their path", async () => {
  const [cwd, outside] = [scratch(), scratch()];
  symlinkSync(outside, join(cwd, 'built'));
  const base = commit(cwd, { a: 'x' });
  git(cwd, 'rm', '--quiet', 'built');
  commit(cwd, { '.gitignore': '.worktreeinclude\nbuilt\n*.key\n' });
  write(cwd, { 'built/out': 'x', 'a.key': 'x', 'b.key': 'x', '.worktreeinclude': '*\n' });
  const { start } = await inRepository({ store: join(cwd, 'agents.db'), stateDir: join(cwd, 'state') });
  await start({ cwd, ...worktree({ base }) });
  expect(readdirSync(outside)).toEqual([]);
  const session = await start({ cwd, ...worktree(), rules: { deny: [{ read: `${cwd}/a.key` }, { read: 'b.key' }] } });
  expect(readdirSync(session.cwd).sort()).toEqual(['.git', '.gitignore', '.worktreeinclude', 'a', 'b.key', 'built']);
});

test('setup runs once, in order and before the agent, and its output is live, stored and redacted', async () => {
  const { start, cwd, runtime, launches } = await inRepository();
  const seen = [];
  runtime.observe().subscribe(({ type, data }) => type === 'setup.output' && seen.push([data.text, launches.length]));
  const setup = ['echo one >> built; echo "$MY_TOKEN"; echo; echo warned >&2', 'cat built b.txt; printf end'];
  const session = await start({ ...worktree({ setup }), cwd: join(cwd, 'src'), env: { MY_TOKEN: 'made-up-secret' } });
  await (await session.fork()).close();
  await session.close();
  await runtime.openSession(session.id);
  const text = `$ ${setup[0]}\n[redacted]\n\nwarned\n$ ${setup[1]}\none\ntwo\nend`;
  expect([seen.map(([part]) => part).join(''), await setupOutput(runtime, session.id)]).toEqual([text, text]);
  expect([seen[0][1], read(session.cwd, 'built')]).toEqual([0, 'one\n']);
});

test('a session keeps only so much of a long output', async () => {
  const { start, runtime } = await inRepository();
  const { id } = await start(worktree({ setup: ['seq 400000'] }));
  const text = await setupOutput(runtime, id);
  expect([text.length < 1_000_100, text.endsWith("The rest of the setup's output is left out.\n")]).toEqual([
    true,
    true,
  ]);
});

test('a failed setup shows its last lines, starts no agent, and leaves nothing, whatever it has changed', async () => {
  const { start, runtime, launches, leftovers, folder } = await inRepository();
  const setup = ['echo x > a.txt; touch new; seq 100; echo "No such package" >&2; exit 3', `touch '${folder}/later'`];
  const { code, message } = await failure(start(worktree({ setup })));
  expect([code, message]).toEqual(['setup_failed', expect.stringMatching(/with 3\..*\n82\n[\d\n]*No such package$/)]);
  expect([...leftovers(), launches, await runtime.listSessions(), existsSync(join(folder, 'later'))]).toEqual([
    0,
    '',
    [],
    [],
    false,
  ]);
});

test.each([
  ['timeouts.setup', ({ clock }) => clock.advance(30_000), 'timeout', /timeouts\.setup.*\nInstalling$/],
  ['its signal', ({ giveUp }) => giveUp.abort(), 'cancelled', /given up/],
  ["the runtime's close", ({ runtime }) => runtime.close(), 'runtime_closed', /closed/],
])('a setup that hangs outlasts timeouts.startup, and ends with %s', async (_, end, code, message) => {
  for (const hasSession of [true, false]) {
    const scene = { ...(await inRepository()), giveUp: new AbortController() };
    const pidFile = join(scene.folder, 'pid');
    const setup = [`touch new; sleep 600 & echo $! > '${pidFile}'; echo Installing; wait`];
    const options = { timeouts: { startup: 1_000, setup: 60_000 }, signal: scene.giveUp.signal };
    let hung;
    await new Promise((resolve) => {
      const onOutput = (text) => /^Installing$/m.test(text) && resolve();
      scene.runtime.observe().subscribe(({ data }) => onOutput(data.text));
      hung = failure(
        hasSession
          ? scene.start({ ...worktree({ setup }), ...options })
          : scene.create({ setup, onOutput, ...options }),
      );
    });
    await scene.clock.advance(30_000);
    await end(scene);
    expect(await hung).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(scene.leftovers()).toEqual([0, '']);
    const state = execFileSync('sh', ['-c', `ps -o stat= -p ${Number(read(pidFile))}; true`]);
    expect(String(state)).toMatch(/^(Z|$)/);
  }
});

sqliteTest('a start that is killed after its setup is undone, with all that the setup changed', async () => {
  const { runtime, cwd, storage, leftovers } = await inRepository();
  await dieInStart(storage, { cwd, ...worktree({ setup: ['touch new'] }) });
  expect(leftovers()[0]).toBe(1);
  await runtime.listSessions();
  expect(leftovers()).toEqual([0, '']);
});

test('it takes a branch that exists, and neither a failed start nor a forced removal deletes that', async () => {
  const { start, create, cwd } = await inRepository();
  git(cwd, 'switch', '--quiet', '--create', 'review');
  const tip = commit(cwd, { 'fix.txt': 'first' });
  git(cwd, 'switch', '--quiet', 'main');
  await failure(start(worktree({ branch: 'review', setup: ['false'] })));
  const taken = await create({ branch: 'review' });
  expect([taken.base, read(taken.path, 'fix.txt'), await taken.diff()]).toEqual([tip, 'first', '']);
  const answer = commit(taken.path, { 'fix.txt': 'second' });
  await taken.remove();
  await (await create({ branch: 'review' })).remove({ force: true });
  expect([git(cwd, 'rev-parse', 'review'), existsSync(taken.path)]).toEqual([answer, false]);
});

test('a branch that someone has since made under the same name is not deleted', async () => {
  const { create, cwd, base } = await inRepository();
  const made = await create({ branch: 'fix' });
  await made.remove();
  git(cwd, 'branch', 'fix');
  await made.remove({ force: true });
  expect(git(cwd, 'rev-parse', 'fix')).toBe(base);
});
