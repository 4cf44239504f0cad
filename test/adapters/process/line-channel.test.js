import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { eventually, launch, node, shell, startSession, track } from './harness.js';

const MIB = 1024 * 1024;
const KEY = 'sk-made-up-0123456789ABCDEF';

test('a 20 MiB line crosses both pipes whole', async () => {
  const { host } = await startSession({ maxFrameBytes: 20 * MIB });
  const { agent, printed } = await launch(host, { command: 'cat' });
  const line = '0123456789abcde '.repeat((20 * MIB) / 16);
  await agent.write(line);
  expect((await printed(1))[0] === line).toBe(true);
});

test('a line over the limit ends the process, and nothing after it is delivered', async () => {
  const { host } = await startSession({ maxFrameBytes: 4096 });
  const script = 'echo "agent $$"; read x; printf "%5000s\\nlater\\n" x; exec sleep 120';
  const { agent, lines, printed } = await launch(host, shell(script));
  const living = track(await printed(1));
  await agent.write('go');
  const error = await agent.ended;
  expect(error.code).toBe('frame_too_large');
  await expect(agent.write('again')).rejects.toBe(error);
  await eventually(() => expect(living()).toEqual([]));
  expect(lines).toHaveLength(1);
});

test('a throwing line handler ends the process with a protocol error that shows no secret', async () => {
  const { host } = await startSession({ auth: { apiKey: KEY } });
  const onLine = (line) => {
    throw new Error(`cannot read ${line}`);
  };
  const { agent } = await launch(host, { command: 'cat', onLine });
  const living = track([`agent ${agent.pid}`]);
  await agent.write(KEY);
  const error = await agent.ended;
  expect(error).toMatchObject({ code: 'protocol', message: expect.stringContaining('cannot read [redacted]') });
  expect(inspect(error)).not.toContain(KEY);
  await eventually(() => expect(living()).toEqual([]));
});

test('all output comes before the end, also a last line with no line end', async () => {
  const { host } = await startSession();
  const { agent, lines } = await launch(host, shell('seq 200000; printf last'));
  await agent.ended;
  expect(lines).toHaveLength(200_001);
  expect(lines.slice(-2)).toEqual(['200000', 'last']);
});

test('an exit is noticed while a descendant that cannot be traced holds stdout', async () => {
  const { host } = await startSession();
  const script = `(env -i setsid sh -c 'echo "holder $$"; exec sleep 120' &); read x; printf last; exit 3`;
  const { agent, lines, printed } = await launch(host, shell(script));
  const living = track(await printed(1));
  await agent.write('go');
  expect((await agent.ended).message).toContain('sh exited with code 3');
  expect(lines.at(-1)).toBe('last');
  expect(living()).toEqual(['holder']);
});

test.for([
  ['exits', 'echo "no login" >&2; exit 7', /sh exited with code 7.*\nno login$/],
  ['is killed', 'kill -KILL $$', /sh was ended by SIGKILL/],
  ['only closes stdout', 'exec sleep 120 >&-', /sh closed its stdout/],
])('a turn fails when its agent %s', async ([, script, message]) => {
  const { session } = await startSession({}, async (host) => (await launch(host, shell(`read x; ${script}`))).agent);
  const { status, error } = await (await session.send('go')).outcome();
  expect(status).toBe('failed');
  expect(error).toMatchObject({ code: 'crashed', uncertain: true, message: expect.stringMatching(message) });
});

test.for([
  ['exits', 'echo "please log in" >&2; exit 1', /exited with code 1.*\nplease log in$/],
  ['closes stdin', 'exec sleep 120 <&-', /closed its stdin/],
])('a large write to an agent that %s unread reports that, not the broken pipe', async ([, script, message]) => {
  const { host } = await startSession();
  const { agent } = await launch(host, shell(script));
  await expect(agent.write('x'.repeat(MIB))).rejects.toThrow(message);
});

test('a flood of stderr blocks nothing, and only its end is quoted, without terminal escapes', async () => {
  const { host } = await startSession();
  const script = `process.stderr.write('語'.repeat(${MIB}) + '\\x1b[31mred\\x1b[0m\\x07', () => console.log('ready'))`;
  const { agent, lines } = await launch(host, node(script));
  const { message } = await agent.ended;
  expect(lines).toEqual(['ready']);
  expect(message).toMatch(/\n…語{1000,3000}red$/);
});

test('an error shows no argument, no variable and no secret from stderr', async () => {
  const quoted = 'pass"word\\with escapes';
  const { host } = await startSession({ auth: { apiKey: KEY }, env: { PASSWORD: quoted } });
  const script = `const { KEY, PASSWORD } = process.env;
    console.error(KEY.slice(0, 9) + '\\x1b[1m' + KEY.slice(9), PASSWORD, JSON.stringify(PASSWORD))`;
  const env = { KEY, PASSWORD: quoted, OTHER: 'a-variable' };
  const { agent } = await launch(host, { ...node(script, 'an-argument'), env });
  const error = await agent.ended;
  expect(error.message).toMatch(/\n\[redacted\] \[redacted\] "\[redacted\]"$/);
  expect(inspect(error, { depth: null })).not.toMatch(/an-argument|a-variable/);
});

test.for([
  ['text', '.'],
  ['colour codes', '\x1b[0m'],
])('no part of a secret shows where the tail cuts through it, among %s', async ([, filler]) => {
  const { host } = await startSession({ auth: { apiKey: KEY } });
  const script = 'i=0; while [ $i -lt 500 ]; do printf %s "$1$2"; i=$((i+1)); done >&2; printf "%$3s" . >&2';
  // The padding moves the cut through every place in the secret.
  for (let padding = 1; padding <= KEY.length; padding++) {
    const { agent } = await launch(host, shell(script, KEY, filler.repeat(30), String(padding)));
    expect((await agent.ended).message).toMatch(/\n…(\[redacted\]|[. ])+$/);
  }
});
