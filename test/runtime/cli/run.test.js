import { execFileSync } from 'node:child_process';
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../../support/real-agent.js';
import { reinsHost } from './reins.js';

const SCHEMA = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };

function piped(run, input) {
  run.child.stdin.on('error', () => {}).end(input);
  return run.done;
}

test('the prompt comes from stdin, or is added to, and --session continues by name', async () => {
  const host = await reinsHost({ script: ['One', 'Two'] });
  await piped(host.run(['--session', 'job']), '\ufeffFirst\r\ntask\r\n');
  const second = await piped(host.reins(['run', '--session', 'jo', 'Second', '-']), 'more');
  expect(second).toMatchObject({ code: 0, stdout: 'Two\n' });
  const prompts = (await host.json('show', 'job')).filter(({ type }) => type === 'prompt').map(({ text }) => text);
  expect(prompts).toEqual(['First\ntask', 'Second\n\nmore']);
  expect(host.model.requests[1].messages.map(({ text }) => text)).toContain('One');
  for (const args of [
    ['codex', 'Go'],
    ['Go', '--worktree'],
    ['Go', '--cwd', host.outside],
  ]) {
    expect((await host.reins(['run', '--session', 'job', ...args]).done).code).toBe(2);
  }
});

test.each(
  [
    ['', 'empty'],
    [Buffer.from([0xff, 0xfe, 65, 0]), 'not UTF-8'],
    [Buffer.alloc(11 << 20, 'x'), 'limit of 10 MiB'],
  ].map(([input, cause]) => [cause, input]),
)('stdin is refused: %s', async (cause, input) => {
  const host = await reinsHost();
  expect(await piped(host.run([]), input)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

test('with --schema, stdout is the JSON answer alone, however the file was saved', async () => {
  const host = await reinsHost({ script: [{ text: 'Counting.', ...call('StructuredOutput', { n: 2 }) }] });
  const file = host.write('schema.json', `\ufeff${JSON.stringify(SCHEMA, null, 2).replaceAll('\n', '\r\n')}`);
  const { code, stdout } = await host.run(['Count', '--schema', file]).done;
  expect([code, JSON.parse(stdout)]).toEqual([0, { n: 2 }]);
});

test.each([
  ['{"type":', 'not valid JSON'],
  ['[]', 'not a JSON Schema'],
  ['{"tpye":"object"}', '(--schema) cannot be used'],
])('the schema %s is refused, and no session is left', async (text, cause) => {
  const host = await reinsHost();
  const { code, stderr } = await host.run(['Go', '--schema', host.write('schema.json', text)]).done;
  expect([code, stderr, await host.stored()]).toEqual([2, expect.stringContaining(cause), []]);
});

test('a worktree keeps the work apart, gives an exact patch, and is not removed with unsaved work', async () => {
  const host = await reinsHost({ script: [call('Bash', { command: "printf 'a\\r\\n' > made" }), 'Done'] });
  const git = (args, input) => execFileSync('git', args.split(' '), { cwd: host.cwd, input });
  git('init -q');
  git('-c user.name=T -c user.email=t@example.com commit -q --allow-empty -m Start');
  const { stderr } = await host.run(['Go', '--worktree', '--permissions', 'allow-all']).done;
  const [, id] = /reins worktree diff (\w+)/.exec(stderr);
  expect(existsSync(join(host.cwd, 'made'))).toBe(false);
  git('apply --whitespace=nowarn', (await host.reins(['worktree', 'diff', id]).done).stdout);
  expect(host.read('workspace/made')).toBe('a\r\n');

  const { path } = await host.json('worktree', 'path', id);
  expect(await host.reins(['worktree', 'remove', id]).done).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('pass --force'),
  });
  expect(existsSync(path)).toBe(true);
  await host.reins(['worktree', 'remove', id, '--force']).done;
  expect(existsSync(path)).toBe(false);
});

test('the command that it suggests continues a session in another store', async () => {
  const host = await reinsHost({ script: ['One', 'Two'] });
  const { stderr } = await host.run(['Go', '--store', 'other.db']).done;
  const words = /Continue with: reins (.*) "…"/.exec(stderr)[1].split(' ');
  expect(await host.reins([...words, 'More']).done).toMatchObject({ code: 0, stdout: 'Two\n' });
});

test('a terminal shows a spinner with the elapsed time', async () => {
  const host = await reinsHost();
  const run = host.run(['Go'], { terminal: true, columns: 80 });
  host.model.add({ text: [run.shows('Working · '), 'Done'] });
  expect((await run.done).stdout).toContain('\r\x1b[KDone');
});

test('--on-usage-limit wait keeps the command alive, shows in the list, and ends at Ctrl-C', async () => {
  const host = await reinsHost({ script: [{ error: { kind: 'usage_limit', resetsAt: Date.now() + 3_600_000 } }] });
  const env = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'sk-ant-oat01-made-up' };
  const run = host.run(['Go', '--on-usage-limit', 'wait'], { terminal: true, env });
  await run.shows('Waiting for a usage limit to lift at');
  expect((await host.reins(['sessions']).done).stdout).toContain('usage limit');
  run.type('\x03');
  expect([(await run.done).code, await host.stored()]).toEqual([130, expect.arrayContaining(['turn.cancelled'])]);
});

test('--cwd continues a session whose folder has moved', async () => {
  const host = await reinsHost({ script: ['One', 'Two'] });
  await host.run(['Go', '--session', 'job', '--cwd', host.outside]).done;
  const moved = join(host.root, 'moved');
  renameSync(host.outside, moved);
  const again = (...args) => host.reins(['run', '--session', 'job', 'More', ...args]).done;
  expect((await again()).stderr).toMatch(/new\s+path\s+as\s+--cwd/);
  expect(await again('--cwd', moved)).toMatchObject({ code: 0, stdout: 'Two\n' });
  expect(host.model.requests[1].messages.map(({ text }) => text)).toContain('One');
});
