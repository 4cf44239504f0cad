import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { filter, firstValueFrom } from 'rxjs';
import { expect, test } from 'vitest';
import { call } from '../../support/real-agent.js';
import { reinsHost } from './reins.js';

const APPROVAL = 'Allow? [y/s/n]';
const append = call('Bash', { command: 'echo x >> log' });
const write = (file_path) => call('Write', { file_path, content: 'hello\n' });
const options = ['Red', 'Green', 'Blue'].map((label) => ({ label, description: `Paint it ${label}` }));
const question = (text, multiSelect = false) => ({ question: text, header: 'Paint', options, multiSelect });
const ask = (...questions) => call('AskUserQuestion', { questions });

/** Runs on a terminal, and types each of the keys at an approval. */
async function decide(host, keys, args = ['Go']) {
  const run = host.run(args, { terminal: true });
  for (const [index, typed] of keys.entries()) {
    await run.shows(APPROVAL, index + 1);
    run.type(typed);
  }
  return run.done;
}

test('an edit is shown as a diff, and made once approved', async () => {
  const host = await reinsHost();
  host.model.add(write(join(host.cwd, 'a.txt')), 'Done');
  const { code, text } = await decide(host, ['y\r']);
  expect(text).toContain(`│ +++ ${host.cwd}/a.txt\n│ @@ -0,0 +1,1 @@\n│ +hello\n`);
  expect([code, host.read('workspace/a.txt')]).toEqual([0, 'hello\n']);
});

test('once asks again, and for the session does not', async () => {
  const host = await reinsHost({ script: [append, append, append, 'Done'] });
  expect((await decide(host, ['y\r', 's\r'], ['Go', '--json'])).code).toBe(0);
  expect(host.read('workspace/log')).toBe('x\nx\nx\n');
});

test('no and Ctrl-D deny, anything else asks again, and a denial of your own is no failure', async () => {
  const host = await reinsHost({ script: [append, append, 'Done'] });
  const { code, text } = await decide(host, ['\r', 'yikes\r', 'n\r', '\x04']);
  expect([code, existsSync(join(host.cwd, 'log'))]).toEqual([0, false]);
  expect(text).not.toContain('--permissions');
});

test('what was typed before an approval was shown does not answer it', async () => {
  const host = await reinsHost({ script: [append, 'Done'] });
  const run = host.run(['Go'], { terminal: true });
  run.type('y\ry');
  await run.shows(APPROVAL);
  run.type('n\r');
  expect([(await run.done).code, existsSync(join(host.cwd, 'log'))]).toEqual([0, false]);
});

test('all of a command or diff is shown, with invisible characters spelled out', async () => {
  const long = 'x'.repeat(500);
  const host = await reinsHost();
  host.model.add(
    call('Bash', { command: `echo ${long}\necho '\u202egnp.exe\u2066\u200b'` }),
    call('Write', { file_path: join(host.cwd, 'a'), content: 'evil\x1b[2K\rfine\n' }),
    'Done',
  );
  const { text } = await decide(host, ['n\r', 'n\r']);
  expect(text).toContain(`│ echo ${long}\n│ echo '<U+202E>gnp.exe<U+2066><U+200B>'\n`);
  expect(text).toContain('│ +evil<U+001B>[2K<U+000D>fine\n');
});

test('requests that come together are asked one at a time', async () => {
  const host = await reinsHost({ files: { 'outside/a': 'AAA', 'outside/b': 'BBB' } });
  const toolCalls = ['a', 'b'].map((name) => ({ name: 'Read', input: { file_path: join(host.outside, name) } }));
  host.model.add({ toolCalls }, 'Done');
  const { text } = await decide(host, ['y\r', 'n\r']);
  expect(text).toMatch(/\[y\/s\/n\] y\n[\s\S]*\[y\/s\/n\] n\n/);
  expect(host.model.requests[1].toolResults.map(({ isError }) => isError).sort()).toEqual([false, true]);
});

test('a question takes a number, several numbers or free text', async () => {
  const host = await reinsHost({ script: [ask(question('Door?'), question('Walls?', true), question('Roof?')), 'Ok'] });
  const run = host.run(['Go'], { terminal: true });
  for (const [index, line] of ['1, 2', '2', '1, 3', 'Mauve'].entries()) {
    await run.shows('your own answer: ', index + 1);
    run.type(`${line}\r`);
  }
  expect((await run.done).text).toContain('Door?\n  1. Red: Paint it Red\n');
  expect(host.model.requests[1].toolResults[0].text).toMatch(/Door\?"="Green".*Walls\?"="Red, Blue".*Roof\?"="Mauve"/);
});

test.each([
  ['allow-reads', 'Denied, with no terminal to ask on'],
  ['read-only', 'Refused by read-only'],
])('with no terminal, %s lists each denial under the flag that allows it, and exits with 3', async (mode, why) => {
  const host = await reinsHost();
  symlinkSync(host.outside, join(host.cwd, 'link'));
  host.model.add(...['new/a', 'link/b', '.git/c'].map((path) => write(join(host.cwd, path))), append, append, 'Done');
  const run = host.run(['Go', '--permissions', mode]);
  run.type('y\ny\ny\n');
  const { code, stdout, stderr } = await run.done;
  expect({ code, stdout }).toEqual({ code: 3, stdout: 'Done\n' });
  expect(stderr.slice(stderr.indexOf(why))).toBe(
    `${why}. To allow, pass --permissions allow-edits:\n  Write new/a\n\n` +
      `${why}. To allow, pass --permissions allow-all:\n  Write link/b\n  Write .git/c\n  Bash echo x >> log\n`,
  );
  expect(['new', 'link/b', '.git', 'log'].filter((path) => existsSync(join(host.cwd, path)))).toEqual([]);
});

test('what read-only refuses is listed on a terminal too', async () => {
  const host = await reinsHost({ script: [append, 'Done'] });
  const { code, text } = await decide(host, [], ['Go', '--permissions', 'read-only']);
  expect(code).toBe(3);
  expect(text).toContain('--permissions allow-all:\n  Bash echo x >> log\n');
});

test('with no terminal, a question is declined and listed, also under --json', async () => {
  const host = await reinsHost({ script: [ask(question('Door?')), 'Done'] });
  const { code, stderr } = await host.run(['Go', '--json']).done;
  expect(code).toBe(3);
  expect(stderr).toMatch(/Unanswered.*\n {2}Door\?\n$/);
});

test.each([
  [{ type: 'edit', paths: ['/elsewhere/empty'], diff: '' }, '│ /elsewhere/empty\n'],
  [{ type: 'edit', paths: ['/one', '/two'], diff: '@@ -1 +1 @@\n-a\n+b\n' }, '│ /one\n│ /two\n│ @@ -1 +1 @@\n'],
  [{ type: 'command', command: 'make', url: 'https://example.com' }, '│ https://example.com\n│ make\n'],
])('an approval shows every part of %j', async (action, shown) => {
  const host = await reinsHost();
  const { start, runtime } = await host.neighbour([{ tool: 'act', action }]);
  const asked = firstValueFrom(runtime.observe().pipe(filter(({ type }) => type === 'request.created')));
  await (await start()).send('Go');
  await asked;
  expect((await host.reins(['requests', '--full']).done).stdout).toContain(shown);
});

test('an answer that is a label means that label, although it is also the number of another', async () => {
  const host = await reinsHost();
  const counts = ['2', '4'].map((label) => ({ label, description: `${label} workers` }));
  host.model.add(ask({ ...question('How many?'), options: counts }), 'Done');
  const run = host.run(['Go', '--wait']);
  await run.shows('Waiting for');
  const [{ id }] = await host.json('requests');
  expect((await host.reins(['respond', id, 'answer', '2']).done).stderr).toContain('answered: 2');
  expect((await run.done).code).toBe(0);
});
