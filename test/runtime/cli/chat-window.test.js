import { expect, test } from 'vitest';
import { call, firstEvent } from '../../support/real-agent.js';
import { gate } from '../../support/scripted.js';
import { reinsHost } from './reins.js';
import { inWindow } from './window.js';

const CHAT = ['chat', 'claude', '--auth', 'inherit'];
const [UP, LEFT, ESC, CTRL_C, CTRL_D] = ['\x1b[A', '\x1b[D', '\x1b', '\x03', '\x04'];
const paste = (text) => `\x1b[200~${text}\x1b[201~`;
const ASKS = /Allow\? \[y\/s\/n\]$/;

/** What the person has said to the agent, and decided. */
async function saidIn(host) {
  const [{ id }] = await host.json('sessions');
  return (await host.json('show', id)).flatMap(({ type, text, response }) =>
    ['prompt', 'steer', 'decision'].includes(type) ? `${type} ${text ?? response?.type}` : [],
  );
}

test('lines typed during a turn steer it or wait for its end, and a cancel gives back those that wait', async () => {
  const { step, open } = gate();
  const count = call('Bash', { command: 'seq 20' });
  const script = [
    { text: ['Count', step.until, 'ing.'], ...count },
    'Counted.',
    { text: 'Half', end: 'hang' },
    'Read.',
  ];
  const host = await reinsHost({ script });
  const run = inWindow(host, [...CHAT, '--permissions', 'allow-all']);
  await run.play(
    [/the keys\n\n>$/, 'Go\r'],
    [/\nCount\n/, `Qicklyy\x7f${LEFT.repeat(5)}u\r`],
    [/\n> Quickly\n.*\n>$/s, 'Next\t'],
    ['Queued: Next', 'half a li'],
  );
  await run.shows(/> half a li$/);
  open();
  await run.play(
    [/\nHalf\n.*> half a li$/s, 'ne\t'],
    ['Queued: half a line', ESC],
    [/Cancelled after.*\n\n> half a line$/, CTRL_C],
    [/\n>$/, paste('one\r\ttwo\r')],
    [/> one\n +two$/, '\r'],
    [/Read\.\n\nCompleted.*\n\n>$/, UP + UP],
    [/> half a line$/, CTRL_C + CTRL_C],
    ['Press Ctrl-C again to leave.', CTRL_C],
  );
  expect((await run.done).code).toBe(0);
  expect(await saidIn(host)).toEqual(['prompt Go', 'steer Quickly', 'prompt Next', 'prompt one\n\ttwo']);
  expect(run.screen()).toMatch(
    /Go\n\nCounting\.\n\n> Quickly\n• Bash seq 20\n {2}│ 1\n(.*\n){3} {2}… 12 more lines: reins show \w+ --full\n {2}│ 17\n/,
  );
  expect(run.screen()).not.toMatch(/Queued|Working|Cancelling|half a li/);
});

test('a cancel gives back the steers that wait with a turn for a usage limit', async () => {
  const host = await reinsHost({ script: [{ error: { kind: 'usage_limit', resetsAt: Date.now() + 3_600_000 } }] });
  const env = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'sk-ant-oat01-made-up' };
  const run = inWindow(host, [...CHAT, '--on-usage-limit', 'wait'], { env });
  await run.play(
    [/the keys\n\n>$/, 'Go\r'],
    ['Waiting for a usage limit', 'One\r'],
    ['Sending: One', 'Two\r'],
    ['Sending: Two', ESC],
    [/Cancelled after.*\n\n> One\n {2}Two$/, CTRL_C + CTRL_D],
  );
  expect([(await run.done).code, await saidIn(host)]).toEqual([0, ['prompt Go']]);
});

test('nothing that was typed for the agent answers an approval, and one that is left open is asked again', async () => {
  const { step, open } = gate();
  const touch = (name) => call('Bash', { command: `touch ${name}` });
  const host = await reinsHost({
    script: [{ text: ['Now', step.until], ...touch('a') }, touch('b'), touch('b'), 'Made.'],
  });
  const run = inWindow(host, CHAT);
  await run.play([/the keys\n\n>$/, 'Go\r'], [/\nNow\n/, 'Carefull']);
  await run.shows(/> Carefull$/);
  open();
  await run.play(
    ['To answer, first send this line', 'y\r'],
    [ASKS, `${paste('y\rand more')}\r`],
    [/That is no answer.*\nAllow\? \[y\/s\/n\]$/, 'n\r'],
    [/touch b.*To answer.*\n> y\n {2}and more$/s, CTRL_C],
  );
  await run.shows(ASKS);
  expect(await saidIn(host)).toEqual(expect.arrayContaining(['steer Carefully', 'decision deny']));
  expect(() => host.read('workspace/a')).toThrow('ENOENT');
  process.kill((await host.json('sessions'))[0].heldBy.pid, 'SIGTERM');
  expect((await run.done).code).toBe(143);

  const next = inWindow(host, ['chat', '--continue']);
  await next.play([ASKS, 'y\r'], [/Made\.\n\nCompleted.*\n\n>$/, CTRL_D]);
  expect([(await next.done).code, host.read('workspace/b')]).toEqual([0, '']);
  expect(next.screen()).toMatch(/> Go\n\nNow\n\n• Bash touch a\n.*\(interrupted\)\n\nThis was left unanswered/s);
});

const MARKDOWN = `# Plan
Some **bold** words and \`code\` in __init__.py, with [a link](https://a.test/b).

1. First, which is long enough to be broken
   - Inner\x1b]0;title\x07\x1b[2J &#x202e;\u202e
2. Second, C:\\*.js

| File | Why |
| --- | --- |
| a.js | It is much too long for this window |

\`\`\`js
if (a) {

  b(**c**);
}
\`\`\`
[hidden]: https://a.test`;

const LAID_OUT = `# Plan

Some bold words and code in __init__.py,
with a link (https://a.test/b).

1. First, which is long enough to be
   broken
   - Inner &#x202e;
2. Second, C:\\*.js

File: a.js
Why: It is much too long for this window

\`\`\`js
if (a) {

  b(**c**);
}
\`\`\`

[hidden]: https://a.test`;

test('Markdown is laid out for a narrow window, recalled by --continue without colour, and left alone for a pipe', async () => {
  const host = await reinsHost({ script: [{ text: MARKDOWN.match(/.{1,7}/gs) }, 'Some **bold**'] });
  const run = inWindow(host, CHAT, { columns: 41 });
  run.type('Plan it\r');
  await run.play(['Completed', CTRL_D]);
  expect((await run.done).stdout).toContain('\x1b[1mbold');
  expect(run.screen()).toContain(`> Plan it\n\n${LAID_OUT}\n\nCompleted`);

  const next = inWindow(host, ['chat', '-c'], { env: { NO_COLOR: '1' } });
  await next.play([/a\.test\n\n>$/, UP], [/\n> Plan it$/, CTRL_C + CTRL_D]);
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what must not get through.
  expect((await next.done).stdout).not.toMatch(/\x1b(\[\d+m|\]|\[2J)|\u202e/);
  expect(next.screen()).toMatch(
    /> Plan it\n\n# Plan\n\nSome \*\*bold\*\* words and `code`.*File {2}Why\n─{4} {2}─+\na\.js {2}It/s,
  );

  const piped = host.reins(['chat', '-c']);
  piped.child.stdin.end('Again\n');
  expect(await piped.done).toMatchObject({ code: 0, stdout: 'Some **bold**\n' });
  const elsewhere = await host.reins(['run', '-c', 'Go'], { cwd: host.outside }).done;
  expect(elsewhere).toMatchObject({ code: 2, stderr: expect.stringContaining('There is no session in') });
});

test('sessions have a title and a cost, which a narrow window keeps', async () => {
  const host = await reinsHost();
  const other = await host.neighbour(() => [
    { emit: { type: 'usage', data: { inputTokens: 1, outputTokens: 1, costUsd: 1.5 } } },
  ]);
  await (await other.start({ id: 'first' })).run('Mend the\x1b[2J build\nand more');
  await other.start({ id: 'named', metadata: { title: 'Release' } });
  await other.start({ id: 'empty' });
  const { stdout } = await host.reins(['sessions']).done;
  expect(stdout).toMatch(/\nfirst .* \$1\.50 +\S+workspace +Mend the<U\+001B>\[2J build and more\n/);
  expect(stdout).toMatch(/\nnamed .* Release\n/);
  expect(stdout).toMatch(/\nempty .* -\n/);
  const narrow = inWindow(host, ['sessions'], { columns: 40 });
  await narrow.done;
  expect(narrow.screen()).toMatch(/^ID +STATE +COST +TITLE\n.*^first +idle +\$1\.50 +Mend the\S+…$/ms);
});

test('show keeps a queued prompt above its own answer, and marks those that the agent has not had', async () => {
  const host = await reinsHost();
  const { step, open } = gate();
  const other = await host.neighbour([
    [step, 'First.'],
    ['Second.', { hang: true }],
  ]);
  const session = await other.start({ id: 'job' });
  const send = (prompt) => session.send(prompt, { whenBusy: 'queue' });
  const [, second, third] = [await send('One'), await send('Two'), await send('Three'), await send('Four')];
  await third.cancel();
  await third.outcome();
  open();
  await firstEvent(second, 'message.completed');
  expect((await host.reins(['show', 'job']).done).stdout).toMatch(
    /^> One\n\n\(Never sent: Three\)\nFirst\.\n.*> Two\n\nSecond\.\n\(Waiting: Four\)\n$/s,
  );
});
