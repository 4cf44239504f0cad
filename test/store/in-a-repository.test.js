import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { writeFiles } from '../../dist/runtime/testing/write-files.js';
import { shells } from '../executors/support.js';
import { scratch } from '../support/puppet.js';
import { commit, git } from '../support/repository.js';
import { scripted } from '../support/scripted.js';
import { reinsSessions, warnings } from './other-process.js';

const untracked = (top) => git(top, 'status', '--porcelain', '--untracked-files=all');

function repository(files = {}) {
  const top = scratch();
  commit(top, { '.gitignore': 'dist\n', ...files });
  return top;
}

function linkedWorktree() {
  const top = join(scratch(), 'linked');
  git(repository(), 'worktree', 'add', '--quiet', top);
  return top;
}

test.each([
  ['at the top', repository, 'agents.db'],
  ['in a folder of its own', repository, 'var/lib/agents.db'],
  ['in a linked worktree', linkedWorktree, 'data/agents.db'],
  ['with glob characters', repository, '[a]?/#!*\\ é\n.db'],
])('git leaves a store %s alone, and a run with an id runs once', async (_, make, name) => {
  const cwd = make();
  const store = join(cwd, name);
  mkdirSync(dirname(store), { recursive: true });
  const first = await scripted(['Done.'], { store, cwd });
  await first.run('Go', { id: 'once' });
  expect(untracked(cwd)).toBe('');
  await first.runtime.close();

  writeFileSync(join(cwd, 'new.db'), '');
  git(cwd, 'add', '--all');
  expect(untracked(cwd)).toBe('A  new.db');
  git(cwd, 'stash', '--include-untracked');
  git(cwd, 'clean', '-fd');
  const second = await scripted([], { store, cwd });
  expect([(await second.run('Go', { id: 'once' })).text, second.agent.prompts]).toEqual(['Done.', []]);
});

test("the user's own list of exclusions is kept, and the store is listed once", async () => {
  const cwd = repository();
  const exclude = join(cwd, '.git/info/exclude');
  writeFileSync(exclude, 'notes.txt');
  for (const _ of [1, 2]) await (await scripted([], { store: join(cwd, 'agents.db') })).runtime.close();
  const lines = readFileSync(exclude, 'utf8').split('\n');
  expect([lines[0], lines.filter((line) => line === '/agents.db')]).toEqual(['notes.txt', ['/agents.db']]);
});

test('a list that is a link to a tracked file is not edited', async () => {
  const cwd = scratch();
  commit(cwd, { 'ignore/exclude': '' });
  const heard = warnings();
  rmSync(join(cwd, '.git/info'), { recursive: true, force: true });
  symlinkSync('../ignore', join(cwd, '.git/info'));
  await scripted([], { store: join(cwd, 'agents.db') });
  expect([git(cwd, 'diff'), heard]).toEqual(['', [expect.stringContaining('add it to .gitignore')]]);
});

test('a repository that an agent makes has the store and the state folder excluded by its next command', async () => {
  const cwd = scratch();
  const { start } = await scripted([{ hang: true }], {
    cwd,
    store: join(cwd, 'agents.db'),
    stateDir: join(cwd, 'state'),
  });
  const turn = await (await start({ seed: { '.npmrc': 'made-up' } })).send('Go');
  git(cwd, 'init', '--quiet');
  expect(untracked(cwd)).toMatch(/agents\.db.*\.npmrc/s);
  await turn.cancel();
  await turn.outcome();
  expect(untracked(cwd)).toBe('');
});

test.each([
  ['its usual place', { '.config/git/ignore': '*.log' }],
  ['a file that they name', { '.gitconfig': '[core]\nexcludesFile = ~/my list\n', 'my list': '*.log' }],
])("one command that makes a repository adds no store, and keeps to the user's ignore list in %s", async (_, files) => {
  const [cwd, HOME] = [join(scratch(), "Zoë's [a=b]"), scratch()];
  writeFiles(HOME, files);
  writeFiles(cwd, { 'a.txt': '', 'a.log': '' });
  const { start } = await shells({ cwd, inheritEnv: false }, { folder: cwd });
  const { sh } = await start({ env: { HOME, PATH: process.env.PATH } });
  expect(await sh('git init --quiet && git add -A && git ls-files')).toBe('ok:a.txt');
});

test('git ignores the homes, the worktrees and the seal key in a repository, and a link to the store', async () => {
  const cwd = repository();
  vi.stubEnv('XDG_CONFIG_HOME', join(cwd, 'config'));
  const real = join(scratch(), 'agents.db');
  writeFileSync(real, '');
  symlinkSync(real, join(cwd, 'agents.db'));
  const storage = { store: join(cwd, 'agents.db'), stateDir: cwd, sealKey: undefined };
  const { start } = await scripted([], { cwd, ...storage });
  await start({ workspace: { type: 'worktree' }, seed: { '.npmrc': 'made-up' } });
  expect(['homes', 'worktrees', 'config/reins/seal.key'].filter((name) => !existsSync(join(cwd, name)))).toEqual([]);
  expect(untracked(cwd)).toBe('');
});

test("git ignores the command's own store when the state folder is in a repository", () => {
  const cwd = repository();
  reinsSessions([], { REINS_STATE_DIR: join(cwd, '.reins') });
  expect([existsSync(join(cwd, '.reins/sessions.db')), untracked(cwd)]).toEqual([true, '']);
});
