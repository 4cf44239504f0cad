import { expect, test } from 'vitest';
import { manifest, reinsHost } from './reins.js';

test('--version and --help answer on stdout', async () => {
  const { reins } = await reinsHost();
  expect(await reins(['--version']).done).toMatchObject({ code: 0, stdout: `${manifest.version}\n` });
  const { code, stdout } = await reins(['run', '--help']).done;
  expect(code).toBe(0);
  expect(stdout).toMatch(/Examples:\n {2}reins run [\s\S]*Exit codes:\n {2}0 /);
});

test.each([
  'chat',
  'sessions',
  'show',
  'requests',
  'respond',
  'cancel',
  'agents add',
  'worktree',
  'worktree create',
  'worktree exec',
  'prune',
  'doctor',
  'workflows',
  'workflows list',
  'workflows send',
])('reins %s --help has examples, and fits 80 columns', async (command) => {
  const { stdout } = await (await reinsHost()).reins([...command.split(' '), '--help']).done;
  expect(stdout).toContain('Examples:\n  ');
  expect(stdout).not.toMatch(/.{81}/);
});

test.each([
  [[], 'Usage: reins'],
  [['run'], 'Name an agent and a task'],
  [['chat'], 'Name an agent'],
  [['show', 'nope'], 'There is no session "nope"'],
  [['run', 'claude', 'Go', '--session', '0123abcd'], 'There is no session "0123abcd"'],
  [['workflows', 'show', 'nope'], 'There is no workflow "nope"'],
  [['prune'], '--older-than 30d'],
  [['prune', '--older-than', '3m'], 'like 90min'],
  [['run', 'claude', ' '], 'The prompt is empty'],
  [['run', 'claude', 'Fix', 'it'], '"<prompt>"'],
  [['run', 'claude', 'Go', '--permissions', 'all'], 'read-only, allow-reads, allow-edits, allow-all'],
  [['run', 'cluade', 'Go'], 'There is no agent "cluade". Use one of: claude'],
  [['run', 'claude', 'Go', '--cwd', 'missing'], 'missing (--cwd) does not exist'],
])('reins %j exits with 2 and names the cause', async (args, cause) => {
  const { reins } = await reinsHost();
  expect(await reins(args).done).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(cause) });
});

test('a key given to --auth is refused and not repeated', async () => {
  const { reins } = await reinsHost();
  const { code, stderr } = await reins(['run', 'claude', 'Go', '--auth', 'sk-made-up']).done;
  expect(code).toBe(2);
  expect(stderr).toContain('--auth takes subscription or inherit');
  expect(stderr).not.toContain('sk-made-up');
});

test.each([
  ['a logged-out CLI', {}, 'not logged in'],
  ['a rerouted login', { 'home/.claude.json': { env: { ANTHROPIC_API_KEY: 'made-up' } } }, 'sets ANTHROPIC_API_KEY'],
])('by default a key in the environment is not used, and %s points to --auth inherit', async (_, files, cause) => {
  const host = await reinsHost({ files });
  const run = host.reins(['run', 'claude', 'Go']);
  const { code, stderr } = await run.done;
  expect([code, host.model.requests]).toEqual([1, []]);
  expect(stderr).toContain(cause);
  expect(stderr).toMatch(/environment variable and pass --auth inherit\.\n$/);
  expect(stderr).not.toContain('auth: ');
});

test('a failed turn exits with 1 and says why on stderr, also under --json', async () => {
  const host = await reinsHost({ unknownModels: ['nope'] });
  const { code, stdout, stderr } = await host.run(['Go', '--model', 'nope', '--json']).done;
  expect(code).toBe(1);
  expect(stdout).toContain('"type":"turn.failed"');
  expect(stderr).toMatch(/^error: .*Choose another model\.\n$/);
});

test('a missing CLI, a corrupt store and a state folder that cannot be made each name their cause', async () => {
  const host = await reinsHost();
  const file = host.write('notes.txt', 'This is not a database, and must stay as it is.');
  const failures = await Promise.all([
    host.run(['Go'], { env: { PATH: host.outside } }).done,
    host.run(['Go', '--store', file]).done,
    host.run(['Go'], { env: { XDG_STATE_HOME: file } }).done,
  ]);
  expect(failures).toMatchObject([
    { code: 1, stderr: expect.stringMatching(/^error: claude was not found.*claude-code`\.\n$/) },
    { code: 1, stderr: expect.stringContaining(`error: The store ${file}`) },
    { code: 1, stderr: expect.stringMatching(/^error: The state folder .* Pass --store/) },
  ]);
  expect(host.read('notes.txt')).toBe('This is not a database, and must stay as it is.');
});

test("a database's URL is refused as a store, and its password is not repeated", async () => {
  const { reins } = await reinsHost();
  const { code, text } = await reins(['sessions', '--store', 'postgres://ada:made-up@127.0.0.1:1/db']).done;
  expect([code, text]).toEqual([2, expect.stringContaining('not a URL')]);
  expect(text).not.toContain('made-up');
});
