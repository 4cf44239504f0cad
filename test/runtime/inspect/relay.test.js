import { readFileSync } from 'node:fs';
import { createRuntime } from 'agent-reins';
import { openInspector } from 'agent-reins/inspect';
import { scriptedAgent } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';
import { view } from './support.js';

async function inspected() {
  const inspector = await openInspector({ browser: false });
  const runtime = await createRuntime({
    adapters: [scriptedAgent(() => 'Hi')],
    inspect: inspector.inspect,
    store: false,
  });
  onTestFinished(async () => {
    await runtime.close();
    await inspector.close();
  });
  return { inspector, runtime };
}

const statesOf = (messages, name) => {
  const { sessionId } = messages.find((message) => message.name === name);
  const own = messages.filter((message) => message.sessionId === sessionId && message.type === '@xstate.snapshot');
  return own.map(({ snapshot }) => snapshot.value);
};

test('a viewer gets each definition and every state, whether it comes before or after the work', async () => {
  const { inspector, runtime } = await inspected();
  const early = await view(inspector.url);
  await inspector.viewed;
  await runtime.run('Go', { agent: 'scripted', sessionId: 's' });
  const late = await view(inspector.url);
  await inspector.close();
  const messages = await early.all;
  expect(await late.all).toEqual(messages);
  expect(JSON.parse(messages.find(({ name }) => name === 'turn').definition).states).toHaveProperty('cancelled');
  expect(statesOf(messages, 'session:s')).toEqual(expect.arrayContaining([{ live: { busy: 'running' } }, 'closed']));
});

test('after a long run the backlog is bounded, and still has the sessions that are alive', async () => {
  const { inspector, runtime } = await inspected();
  await runtime.startSession({ agent: 'scripted', id: 'alive' });
  for (let count = 0; count < 80; count++) await runtime.run('Go', { agent: 'scripted', sessionId: `gone-${count}` });
  const { all } = await view(inspector.url);
  await inspector.close();
  const messages = await all;
  expect(statesOf(messages, 'session:alive')).toEqual([{ live: { idle: 'resting' } }]);
  expect(messages.some(({ name }) => name === 'session:gone-0')).toBe(false);
  expect(messages.length).toBeLessThan(5_100);
});

test('the page and the socket need the token, and the socket refuses other sites', async () => {
  const { url } = (await inspected()).inspector;
  const { origin } = new URL(url);
  const page = await fetch(url);
  expect([page.status, page.headers.get('referrer-policy')]).toEqual([200, 'no-referrer']);
  for (const wrong of [origin, `${url}0`, url.replace(/.$/, 'x')]) {
    expect((await fetch(wrong)).status).toBe(403);
    await expect(view(wrong)).rejects.toThrow('401');
  }
  await expect(view(url, { origin: 'https://example.com' })).rejects.toThrow('401');
  await view(url, { origin });
});

test('what one viewer sends reaches no other', async () => {
  const { inspector } = await inspected();
  const [talker, listener] = [await view(inspector.url), await view(inspector.url)];
  talker.socket.send('{"type":"@xstate.event"}');
  talker.socket.send('x'.repeat(2000));
  await talker.all;
  await inspector.close();
  expect(await listener.all).toEqual([]);
});

test.runIf(process.platform === 'linux')('it listens on loopback only', async () => {
  const port = Number(new URL((await inspected()).inspector.url).port)
    .toString(16)
    .toUpperCase()
    .padStart(4, '0');
  const listening = ['tcp', 'tcp6'].flatMap((table) => [
    ...readFileSync(`/proc/net/${table}`, 'utf8').matchAll(/: (\w+):(\w+) 0+:0000 0A/g),
  ]);
  expect(listening.filter((row) => row[2] === port).map((row) => row[1])).toEqual(['0100007F']);
});

test('a port in use is named', async () => {
  const port = Number(new URL((await inspected()).inspector.url).port);
  await expect(openInspector({ port, browser: false })).rejects.toThrow(`cannot listen on port ${port}`);
});
