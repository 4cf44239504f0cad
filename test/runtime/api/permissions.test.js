import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { RUN_COMMAND, scratch, settle, stage } from '../../support/puppet.js';

const approval = (action, tool = 'tool', input) => ({ kind: 'approval', tool, action, input });
const edit = (...paths) => approval({ type: 'edit', paths });
const read = (...paths) => approval({ type: 'read', paths });

/** What becomes of a request: the reply that the agent gets by itself, or 'ask'. */
async function rulingOn({ runtime, agent }, work, ask) {
  const before = agent.reply.all.length;
  const withdraw = work.ask(ask);
  await settle();
  const pending = await runtime.listRequests();
  withdraw();
  return pending.length > 0 ? 'ask' : agent.reply.all[before].reply.type;
}

test.each([
  ['read-only', ['approve', 'deny', 'deny', 'deny', 'deny', 'deny']],
  ['allow-reads', ['approve', 'ask', 'ask', 'ask', 'ask', 'ask']],
  ['allow-edits', ['approve', 'approve', 'ask', 'ask', 'ask', 'ask']],
  ['allow-all', ['approve', 'approve', 'approve', 'approve', 'approve', 'approve']],
])('%s rules on reads, edits and all else as documented', async (permissions, expected) => {
  const scene = await stage();
  const { turn, work } = await scene.running({ permissions });
  const asks = [
    read('a'),
    edit('a'),
    read('/etc/hosts'),
    RUN_COMMAND,
    approval({ type: 'network' }),
    approval({ type: 'tool' }),
  ];
  const rulings = [];
  for (const ask of asks) rulings.push(await rulingOn(scene, work, ask));
  expect(rulings).toEqual(expected);
  work.finish();
  expect((await turn.outcome()).denied.map((denial) => denial.action)).toEqual(
    asks.filter((_, index) => expected[index] === 'deny').map((ask) => ask.action),
  );
});

test('"inside" is by real path, and repository and agent settings are not editable', async () => {
  const scene = await stage();
  const root = scratch();
  const cwd = join(root, 'work');
  for (const folder of ['work/src/deep', 'work/.git', 'work/conf', 'work-other', 'out/deep'])
    mkdirSync(join(root, folder), { recursive: true });
  const links = {
    escape: '../out/deep',
    dangling: '../out/new',
    git: '.git',
    loop: 'loop',
    in: 'src/deep',
    '.puppet': 'conf',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name));
  symlinkSync('work', join(root, 'alias'));
  const { work } = await scene.running({ cwd: join(root, 'alias'), permissions: 'allow-edits' });

  const inside = ['new/dir/file', '..dots', 'in/file', join(root, 'alias/file'), '.gitignore', 'src/../file'];
  const outside = [
    '../work-other/file',
    'escape/file',
    'dangling',
    'escape/../file',
    'in/../../file',
    'loop/file',
    '~/file',
    'a\0b',
    '.git/hooks/pre-commit',
    'git/config',
    'src/.GIT/config',
    '.puppet/settings.json',
    'conf/settings.json',
  ];
  const rulings = {};
  for (const path of [...inside, ...outside]) rulings[path] = await rulingOn(scene, work, edit(path));
  expect(rulings).toEqual(
    Object.fromEntries([...inside.map((path) => [path, 'approve']), ...outside.map((path) => [path, 'ask'])]),
  );
  expect(await rulingOn(scene, work, edit('file', '../file'))).toBe('ask');
  expect(await rulingOn(scene, work, edit())).toBe('ask');
  expect(await rulingOn(scene, work, read('.git/config'))).toBe('approve');
});

test('a session grant covers the same action only, outlives the process, and never overrides read-only', async () => {
  const scene = await stage();
  const { runtime, agent, cwd } = scene;
  const { session, work } = await scene.running();
  const unnamed = approval({ type: 'command' }, 'shell', { script: 'a' });
  for (const ask of [RUN_COMMAND, edit('a'), unnamed]) {
    work.ask(ask);
    await settle();
    await runtime.respond((await runtime.listRequests())[0].id, { type: 'approve', scope: 'session' });
  }
  await session.close({ force: true });

  const again = await runtime.openSession(session.id);
  const turn = await again.send('Go');
  const next = await agent.prompt.next();
  for (const ask of [RUN_COMMAND, edit('a'), unnamed]) expect(await rulingOn(scene, next, ask)).toBe('approve');
  symlinkSync('/etc/hosts', join(cwd, 'a'));
  for (const ask of [
    approval({ type: 'command', command: 'make; rm x' }),
    edit('b'),
    edit('a'),
    { ...unnamed, input: {} },
  ]) {
    expect(await rulingOn(scene, next, ask)).toBe('ask');
  }
  next.finish();
  await turn.outcome();
  await again.send('Look', { permissions: 'read-only' });
  expect(await rulingOn(scene, await agent.prompt.next(), RUN_COMMAND)).toBe('deny');
});

test("Reins' own store, key and state are never inside the workspace", async () => {
  const cwd = scratch();
  vi.stubEnv('XDG_CONFIG_HOME', join(cwd, 'config'));
  symlinkSync('agents.db', join(cwd, 'alias'));
  const scene = await stage({ store: join(cwd, 'agents.db'), stateDir: join(cwd, 'state') });
  const { work } = await scene.running({ cwd, permissions: 'allow-edits' });
  const own = ['agents.db', 'agents.db-wal', 'agents.db-holders/a', 'AGENTS.DB', 'alias', 'state/homes/a/b'];
  for (const path of [...own, 'config/reins/seal.key'].flatMap((path) => [path, join(cwd, path)])) {
    expect([path, await rulingOn(scene, work, read(path))]).toEqual([path, 'ask']);
    expect([path, await rulingOn(scene, work, edit(path))]).toEqual([path, 'ask']);
  }
  for (const path of ['agents.db.md', 'statement', 'config/other'])
    expect([path, await rulingOn(scene, work, edit(path))]).toEqual([path, 'approve']);
});

test('a workspace that lies in the state folder is inside all the same', async () => {
  const stateDir = scratch();
  const cwd = join(stateDir, 'work');
  mkdirSync(cwd);
  const scene = await stage({ stateDir });
  const { work } = await scene.running({ cwd });
  expect(await rulingOn(scene, work, read('a'))).toBe('approve');
  expect(await rulingOn(scene, work, read('../homes/a'))).toBe('ask');
});

test.each([
  ['read-only', 'deny'],
  ['allow-reads', 'ask'],
  ['allow-edits', 'ask'],
  ['allow-all', 'ask'],
])("under %s, what a rule of the agent's owner asks about does not run unasked", async (permissions, expected) => {
  const scene = await stage();
  const { work } = await scene.running({ permissions });
  expect(await rulingOn(scene, work, { ...read('.env'), askRule: 'Read(./.env)' })).toBe(expected);
});
