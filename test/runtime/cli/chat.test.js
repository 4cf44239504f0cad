import { expect, test } from 'vitest';
import { call } from '../../support/real-agent.js';
import { reinsHost } from './reins.js';

const CHAT = ['chat', 'claude', '--auth', 'inherit'];

async function promptsOf(host) {
  const [{ id }] = await host.json('sessions');
  return (await host.json('show', id)).filter(({ type }) => type === 'prompt').map(({ text }) => text);
}

test('a chat asks, outlives a cancelled turn, takes a paste whole, and can be continued', async () => {
  const script = [call('Bash', { command: 'echo x > log' }), 'Made', { text: 'Half', end: 'hang' }, 'Read', 'Again'];
  const host = await reinsHost({ script });
  const run = host.reins(CHAT, { terminal: true });
  const steps = [
    ['\n> ', 1, 'Make\r'],
    ['Allow?', 1, 'y\r'],
    ['\n> ', 2, 'Hang \\\rplease\r'],
    ['Half', 1, '\x03'],
    ['\n> ', 3, 'dropped\x03'],
    ['\n> ', 4, '\x1b[200~one\rtwo\x1b[201~\r'],
    ['\n> ', 5, '\x04'],
  ];
  for (const [words, times, keys] of steps) {
    await run.shows(words, times);
    run.type(keys);
  }
  const { code, text } = await run.done;
  expect([code, host.read('workspace/log')]).toEqual([0, 'x\n']);

  const next = host.reins(/Continue with: reins (.*)/.exec(text)[1].split(' '));
  next.child.stdin.end('Once more\n');
  expect(await next.done).toMatchObject({ code: 0, stdout: 'Again\n' });
  expect(await promptsOf(host)).toEqual(['Make', 'Hang \nplease', 'one\ntwo', 'Once more']);
});

test('with no terminal each line is a turn, and a failure ends the chat', async () => {
  const host = await reinsHost({ script: () => ({ error: { kind: 'invalid_request' } }) });
  host.model.add('One');
  const run = host.reins(CHAT);
  run.child.stdin.end('\ufeffa\r\n\r\nb\r\nc\r\n');
  expect((await run.done).code).toBe(1);
  expect(await promptsOf(host)).toEqual(['a', 'b']);
});

test('a chat that is left before its first prompt keeps nothing', async () => {
  const host = await reinsHost();
  const run = host.reins(CHAT, { terminal: true });
  await run.shows('\n> ');
  run.type('/exit\r');
  expect([(await run.done).code, await host.stored()]).toEqual([0, []]);
});
