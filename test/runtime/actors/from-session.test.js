import { fromSession, startWorkflow } from 'agent-reins/actors';
import { expect, test } from 'vitest';
import { assign, createActor, forwardTo, toPromise, waitFor } from 'xstate';
import { z } from 'zod';
import { MAKE } from '../../support/scripted.js';
import { childOf, nextEvent, oneStep, requestOf, restartable } from './support.js';

const usage = (inputTokens) => ({
  emit: { type: 'usage', data: { inputTokens, outputTokens: 0, cachedInputTokens: 0 } },
});
const Ok = z.object({ ok: z.boolean() });
const busy = (actor) => waitFor(childOf(actor), (snapshot) => snapshot.matches({ open: { busy: 'running' } }));

/** Passes commands to its session, and lists what it hears back. */
function pairing({ runtime, defaults }, input) {
  const note = (read) => ({ actions: assign({ heard: ({ context, event }) => [...context.heard, read(event)] }) });
  const on = {
    ...Object.fromEntries(
      ['send', 'close', 'cancel', 'respond', 'steer'].map((type) => [type, { actions: forwardTo('step') }]),
    ),
    'agent.turn.done': note(({ output }) => output.output ?? output.text),
    'agent.turn.error': note(({ error }) => error.code),
    'agent.refused': note(({ command }) => `refused ${command}`),
    'agent.request': note(() => 'asked'),
  };
  return oneStep(fromSession(runtime, { ...defaults, schemas: { Ok } }), input, {
    state: { on },
    root: { context: { heard: [] } },
  });
}

test('prompts run in order in one conversation, and close lets them finish', async () => {
  const host = await restartable()([[usage(1), 'One.'], { fail: 'overloaded' }, [usage(2), '{"ok":true}']]);
  const actor = createActor(pairing(host)).start();
  actor.send({ type: 'send', prompt: 'First' });
  actor.send({ type: 'send', prompt: 'Second' });
  actor.send({ type: 'send', prompt: 'Third', output: z.object({ ok: z.boolean() }) });
  actor.send({ type: 'close' });
  actor.send({ type: 'send', prompt: 'Too late' });
  expect(await toPromise(actor)).toMatchObject({
    heard: ['refused send', 'One.', 'overloaded', { ok: true }],
    output: { usage: { inputTokens: 3 } },
  });
  expect([host.launches.length, host.awake()]).toEqual([1, 0]);
});

test('cancel ends the current turn only', async () => {
  const actor = createActor(pairing(await restartable()([{ hang: true }, 'Two.']))).start();
  actor.send({ type: 'send', prompt: 'First' });
  actor.send({ type: 'send', prompt: 'Second' });
  await busy(actor);
  actor.send({ type: 'cancel' });
  actor.send({ type: 'steer', text: 'Too late' });
  actor.send({ type: 'close' });
  expect((await toPromise(actor)).heard).toEqual(['refused steer', 'cancelled', 'Two.']);
});

test('a retirement is the error of the actor, after that of its turn', async () => {
  const actor = createActor(pairing(await restartable()([{ crash: true }]))).start();
  actor.send({ type: 'send', prompt: 'Go' });
  expect(await toPromise(actor)).toMatchObject({ heard: ['crashed'], error: { code: 'session_retired' } });
});

test('a close from elsewhere ends the actor', async () => {
  const host = await restartable()();
  const actor = createActor(pairing(host, { id: 'pair' })).start();
  await waitFor(childOf(actor), (snapshot) => snapshot.matches('open'));
  await (await host.runtime.heldSession('pair')).close();
  expect((await toPromise(actor)).output.sessionId).toBe('pair');
});

test.each([{ type: 'leave' }, { type: 'close', force: true }])('%o leaves no process and no request', async (event) => {
  const host = await restartable()([MAKE]);
  const actor = createActor(pairing(host)).start();
  actor.send({ type: 'send', prompt: 'Build' });
  await requestOf(childOf(actor));
  const closed = nextEvent(host.runtime, 'session.closed');
  actor.send(event);
  await Promise.all([closed, toPromise(actor)]);
  expect([await host.runtime.listRequests(), host.awake()]).toEqual([[], 0]);
});

test('after a restart the conversation goes on with its interrupted turn and its queue, and the parent hears of each once', async () => {
  const start = restartable();
  const first = await start([[usage(1), 'One.'], MAKE]);
  const actor = await startWorkflow(first.runtime, pairing(first), { id: 'w' });
  actor.send({ type: 'send', prompt: 'First' });
  actor.send({ type: 'send', prompt: 'Second' });
  actor.send({ type: 'send', prompt: 'Third', output: Ok });
  const { id: requestId } = await requestOf(childOf(actor));
  await first.runtime.close();

  const second = await start([
    [MAKE, 'Two.'],
    [usage(2), '{"ok":true}'],
  ]);
  const again = await startWorkflow(second.runtime, pairing(second), { id: 'w' });
  again.send({ type: 'respond', requestId, response: { type: 'approve' } });
  again.send({ type: 'close' });
  expect(await toPromise(again)).toMatchObject({
    heard: ['One.', 'asked', 'Two.', { ok: true }],
    output: { sessionId: 'w:step:1', usage: { inputTokens: 3 } },
  });
  expect(second.agent.prompts).toEqual([expect.stringContaining('approved'), expect.stringContaining('Third')]);
  expect(second.launches[0].host.resume).toBeDefined();
});

test.each(['close', 'drain'])('a forced close ends a request that a runtime has left by its %s', async (leave) => {
  const start = restartable();
  const first = await start([MAKE]);
  const actor = await startWorkflow(first.runtime, pairing(first), { id: 'w' });
  actor.send({ type: 'send', prompt: 'Build' });
  await requestOf(childOf(actor));
  const left = first.runtime[leave]();
  await toPromise(actor);
  const second = await start();
  const again = await startWorkflow(second.runtime, pairing(second), { id: 'w' });
  again.send({ type: 'close', force: true });
  await Promise.all([toPromise(childOf(again)), left]);
  expect(await second.runtime.listRequests()).toEqual([]);
});

test('stopping a workflow frees the process of its session, and a start in the same runtime takes it up', async () => {
  const host = await restartable()([{ hang: true }, 'Done.']);
  const actor = await startWorkflow(host.runtime, pairing(host), { id: 'w' });
  actor.send({ type: 'send', prompt: 'Go' });
  await busy(actor);
  const closed = nextEvent(host.runtime, 'session.closed');
  actor.stop();
  await closed;
  expect(host.awake()).toBe(0);
  const again = await startWorkflow(host.runtime, pairing(host), { id: 'w' });
  again.send({ type: 'close' });
  expect((await toPromise(again)).heard).toEqual(['Done.']);
});
