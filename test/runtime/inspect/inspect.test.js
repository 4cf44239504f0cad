import { once } from 'node:events';
import { createWebSocketInspector } from '@statelyai/inspect';
import { createRuntime, ReinsError } from 'agent-reins';
import { scriptedAgent } from 'agent-reins/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocketServer } from 'ws';
import { collectTexts, pathsIn } from './support.js';

const SECRET = 'hush-hush-0123';

/** Puts the secret in every place that a caller or an agent can write to. */
async function workWithSecrets(inspect) {
  const action = { type: 'command', command: SECRET };
  const agent = scriptedAgent([
    [SECRET, { tool: SECRET, action, input: SECRET, output: SECRET }, { question: SECRET }],
    { fail: new ReinsError('auth', SECRET) },
    { crash: true },
  ]);
  const failing = { ...agent, kind: 'failing', open: () => Promise.reject(new Error(SECRET)) };
  const runtime = await createRuntime({ adapters: [agent, failing], inspect, sealKey: SECRET });
  const options = {
    auth: { apiKey: `key-${SECRET}` },
    env: { PLAIN: SECRET },
    systemPrompt: SECRET,
    providerOptions: { header: SECRET },
    metadata: { note: SECRET },
    onRequest: ({ kind }) =>
      kind === 'approval' ? { type: 'deny', reason: SECRET } : { type: 'answer', answers: { q: SECRET } },
  };
  await expect(runtime.startSession({ ...options, agent: 'failing' })).rejects.toThrow(SECRET);
  const session = await runtime.startSession({ ...options, agent: 'scripted', id: 'mine' });
  const statuses = [];
  for (let count = 0; count < 3; count++)
    statuses.push((await (await session.send(SECRET, { metadata: { SECRET } })).outcome()).status);
  await runtime.close();
  expect(statuses).toEqual(['completed', 'failed', 'failed']);
}

test('nothing that an inspector can reach from an event holds a prompt, output or secret', async () => {
  const texts = new Set();
  const types = new Set();
  await workWithSecrets((event) => {
    types.add(event.type);
    collectTexts(event, texts);
  });
  expect(types).toContain('@xstate.snapshot');
  expect(texts).toContain('session:mine');
  expect([...texts].filter((text) => text.includes(SECRET))).toEqual([]);
});

test("Stately's own client shows the actor tree under readable ids, and no secret", async () => {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  const client = createWebSocketInspector({
    url: `ws://127.0.0.1:${server.address().port}`,
    maxDeferredEvents: 10_000,
  });
  const [socket] = await once(server, 'connection');
  onTestFinished(() => {
    client.stop();
    server.close();
  });
  const messages = [];
  const ended = new Promise((resolve) => {
    socket.on(
      'message',
      (data) =>
        messages.push(JSON.parse(data)) &&
        messages.at(-1).snapshot?.value === 'retired' &&
        messages.at(-1).type === '@xstate.snapshot' &&
        resolve(),
    );
  });
  await workWithSecrets(client.inspect);
  await ended;

  expect(pathsIn(messages)).toEqual(
    expect.arrayContaining([
      'journal:mine',
      'session:mine/agent',
      'session:mine/startup/reconcile',
      'session:mine/turn/request.a/answer',
    ]),
  );
  expect(JSON.stringify(messages)).not.toContain(SECRET);
});

test('a turn with an approval reads as a conversation with the agent', async () => {
  const said = [];
  const inspect = ({ type, sourceRef, actorRef, event }) => {
    if (type === '@xstate.event' && sourceRef && !event.type.startsWith('xstate.'))
      said.push(`${sourceRef.id} → ${actorRef.id}: ${event.type}`);
  };
  const agent = scriptedAgent([[{ tool: 'shell', action: { type: 'command', command: 'make' } }, 'Built.']]);
  const runtime = await createRuntime({ adapters: [agent], inspect });
  const options = { agent: 'scripted', sessionId: 's', permissions: 'allow-reads' };
  await runtime.run('Build', { ...options, onRequest: () => ({ type: 'approve' }) });
  await runtime.close();
  const back = (to, type) => [`agent → session:s: ${type}`, `session:s → ${to}: ${type}`];
  expect(said).toEqual([
    'startup → agent: launch',
    ...back('startup', 'agent.accepted'),
    'turn → agent: prompt',
    ...back('turn', 'agent.accepted'),
    ...back('turn', 'agent.asked'),
    'request.a → turn: request.moved',
    'answer → agent: answer',
    ...back('answer', 'agent.accepted'),
    ...back('turn', 'agent.ended'),
  ]);
});

test('every actor of a closed session is seen to end', async () => {
  const running = new Set();
  await workWithSecrets(({ type, actorRef, snapshot }) => {
    if (type === '@xstate.actor') running.add(actorRef);
    if (type === '@xstate.snapshot' && snapshot.status !== 'active') running.delete(actorRef);
  });
  expect([...running].map(({ id }) => id)).toEqual([]);
});

test('no event type is new in a second run of the same work, since XState keeps each type for ever', async () => {
  const typesInARun = async () => {
    const types = new Set();
    await workWithSecrets(({ event }) => types.add(event?.type));
    return types;
  };
  const first = await typesInARun();
  expect(first).toContain('xstate.done.actor.request.a');
  expect(await typesInARun()).toEqual(first);
});

test('an inspector that throws harms no session', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  await workWithSecrets({ next: () => expect.unreachable('Broken.') });
  expect(warn).toHaveBeenCalledWith(expect.stringContaining('Broken.'), { code: 'REINS_SUBSCRIBER' });
});

test('the inspector itself, in place of its `inspect`, is refused by name', async () => {
  await expect(createRuntime({ inspect: { inspect: () => {} } })).rejects.toThrow(
    /"inspect": expected a function or an observer/,
  );
});
