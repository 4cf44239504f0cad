import { join } from 'node:path';
import { fromSession, fromTurn, startWorkflow } from 'agent-reins/actors';
import { expect, test } from 'vitest';
import { assign, createActor, forwardTo, toPromise } from 'xstate';
import { z } from 'zod';
import { childOf, oneStep, requestOf, running } from '../runtime/actors/support.js';
import { gate, MAKE } from '../support/scripted.js';
import { scriptedFleet, temporalServer } from './fleet.js';
import { confirm, eventually, hostInProcess, jobMachine } from './jobs.js';

const temporal = await temporalServer();
const nothingHeld = ({ runtime }) =>
  eventually(async () => expect((await runtime.listSessions()).filter(({ live }) => live)).toEqual([]));

test('a turn runs on a worker, takes responses from its machine, and is cancelled when its state is left', async () => {
  const fleet = await scriptedFleet(temporal, () => [MAKE, '{"ok":true}']);
  const worker = await fleet.worker();
  const defaults = {
    agent: 'scripted',
    cwd: fleet.cwd,
    permissions: 'allow-reads',
    output: z.object({ ok: z.boolean() }),
  };
  const start = (input) =>
    createActor(oneStep(fromTurn(fleet.cluster, defaults), { prompt: 'Build', ...input })).start();

  const answered = start();
  const { id: requestId } = await requestOf(childOf(answered));
  childOf(answered).send({ type: 'respond', requestId, response: { type: 'approve' } });
  expect(await toPromise(answered)).toMatchObject({ output: { output: { ok: true }, denied: [] } });
  const handled = await toPromise(start({ onRequest: () => ({ type: 'deny', reason: 'No.' }) }));
  expect(handled.output.denied).toMatchObject([{ reason: 'No.' }]);
  expect((await toPromise(start({ env: { TOKEN: 'hush' } }))).error.message).toMatch(/"env".*stored agent/);

  const left = start({ id: 'left' });
  await requestOf(childOf(left));
  left.send({ type: 'leave' });
  expect((await (await (await fleet.cluster.session('run-left')).turn('left')).outcome()).status).toBe('cancelled');
  await nothingHeld(fleet);
  expect([await fleet.runtime.listRequests(), worker.prompts.length, fleet.prompts]).toEqual([[], 3, []]);
});

test("a session's turn goes on while its workflow is suspended, and leaving its state closes it", async () => {
  const { step, open } = gate();
  const fleet = await scriptedFleet(temporal, [[step, 'One.'], [MAKE, 'Two.'], { hang: true }]);
  const worker = await fleet.worker();
  const heard = assign({ heard: ({ context, event }) => [...context.heard, event.output.text] });
  const on = { send: { actions: forwardTo('step') }, 'agent.turn.done': { actions: heard } };
  const logic = fromSession(fleet.cluster, { agent: 'scripted', cwd: fleet.cwd, id: 'pair' });
  const machine = oneStep(logic, undefined, { state: { on }, root: { context: { heard: [] } } });
  const first = await startWorkflow(fleet.cluster, machine, { id: 'pairing' });
  for (const prompt of ['First', 'Second', 'Third']) first.send({ type: 'send', prompt });
  await eventually(() => expect(worker.prompts).toEqual(['First']));
  first.stop();
  open();

  const second = await startWorkflow(fleet.cluster, machine, { id: 'pairing' });
  const { id: requestId } = await requestOf(childOf(second));
  childOf(second).send({ type: 'respond', requestId, response: { type: 'approve' } });
  await eventually(() => expect(worker.prompts).toEqual(['First', 'Second', 'Third']));
  second.send({ type: 'leave' });
  expect(await toPromise(second)).toEqual({ heard: ['One.', 'Two.'] });
  await nothingHeld(fleet);
  const events = [];
  for await (const { type } of (await fleet.cluster.session('pair')).events()) events.push(type);
  expect(events.filter((type) => /^turn\.(?!queued|started)/.test(type)).at(-1)).toBe('turn.cancelled');
});

test("when a workflow's host is killed, its turn goes on, and the next host takes its result", async () => {
  const { step, open } = gate();
  const fleet = await scriptedFleet(temporal, ['Planned.', [step, 'Built.']]);
  const worker = await fleet.worker();
  const kill = hostInProcess({ file: join(fleet.cwd, 'agents.db'), temporal: fleet.temporal, cwd: fleet.cwd });
  await confirm(fleet.runtime);
  await kill();
  const actor = await startWorkflow(fleet.cluster, jobMachine(fleet.cluster, fleet.cwd), { id: 'job' });
  await running(Object.values(actor.getSnapshot().children)[0]);
  open();
  expect(await toPromise(actor)).toEqual(['Planned.', 'approve', 'Built.']);
  expect([worker.prompts, fleet.prompts]).toEqual([['Plan', 'Build'], []]);
  await nothingHeld(fleet);
});
