import { join } from 'node:path';
import { ReinsError } from 'agent-reins';
import { expect, test } from 'vitest';
import { scratch } from '../../support/puppet.js';
import { firstEvent } from '../../support/real-agent.js';
import { gate, MAKE, scripted } from '../../support/scripted.js';

/** Three runtimes on one file. The dispatcher's has a session placed on `next`, after `first` has started it. */
async function hosts(script) {
  const cwd = scratch();
  const options = { cwd, store: join(cwd, 'agents.db') };
  const [own, first, next] = [
    await scripted([], options),
    await scripted(script, options),
    await scripted(script, options),
  ];
  const dispatcher = own.runtime.dispatcher(async (id) => void (await next.runtime.openSession(id)));
  return { own, first, next, dispatcher, id: (await first.start()).id };
}

test("a turn reaches the session's owner once, and the owner's refusals come back", async () => {
  const { own, first, dispatcher, id } = await hosts([{ hang: true }]);
  const stop = new AbortController();
  const turn = await dispatcher.send(id, 'Go', { id: 'one', signal: stop.signal });
  expect((await dispatcher.send(id, 'Go', { id: 'one' })).id).toBe('one');
  await expect(dispatcher.send(id, 'Other', { id: 'one' })).rejects.toMatchObject({ code: 'conflict' });
  await expect(dispatcher.send(id, 'Other')).rejects.toMatchObject({ code: 'turn_in_progress' });
  await expect(dispatcher.send(id, 'Other', { permissions: 'allow-all' })).rejects.toThrow('cannot be wider');
  await expect(dispatcher.close(id)).rejects.toMatchObject({ code: 'turn_in_progress' });
  stop.abort();
  expect((await turn.outcome()).status).toBe('cancelled');
  await expect(dispatcher.send(id, 'Late', { signal: stop.signal })).rejects.toMatchObject({ code: 'cancelled' });
  expect([first.agent.prompts, own.launches]).toEqual([['Go'], []]);
});

test('a closed session is placed for a new turn, and not for a repeated one', async () => {
  const { next, dispatcher, id } = await hosts(() => 'Done');
  await (await dispatcher.send(id, 'One', { id: 'one' })).outcome();
  await dispatcher.close(id);
  expect(await (await dispatcher.send(id, 'One', { id: 'one' })).text()).toBe('Done');
  expect(next.launches).toEqual([]);
  expect(await (await dispatcher.send(id, 'Two')).text()).toBe('Done');
  expect(next.agent.prompts).toEqual(['Two']);
});

test('a drain lets the running turn end, and an outcome follows the queued one to its next owner', async () => {
  const { step, open } = gate();
  const { first, next, dispatcher, id } = await hosts(() => [step, 'Done']);
  const running = await dispatcher.send(id, 'One');
  const drained = first.runtime.drain();
  const queued = await dispatcher.send(id, 'Two', { whenBusy: 'queue' });
  await expect(first.start()).rejects.toMatchObject({ code: 'runtime_closed' });
  open();
  await drained;
  expect([await queued.text(), await running.text()]).toEqual(['Done', 'Done']);
  expect([first.agent.prompts, next.agent.prompts]).toEqual([['One'], ['Two']]);
});

test('a close cuts a drain short, and the parked request is continued elsewhere', async () => {
  const { own, first, next, dispatcher, id } = await hosts(() => [MAKE, 'Built']);
  const { data: request } = await firstEvent(await dispatcher.send(id, 'Build'), 'request.created');
  await Promise.all([first.runtime.drain(), first.runtime.close()]);
  expect(await (await dispatcher.respond(request.id, { type: 'approve' })).turn.text()).toBe('Built');
  expect([own.launches.length, next.launches.length]).toEqual([0, 1]);
});

test('a send fails if placing the session gives it no owner', async () => {
  const { own, dispatcher, id } = await hosts([]);
  await dispatcher.close(id);
  await expect(own.runtime.dispatcher(async () => {}).send(id, 'Go')).rejects.toMatchObject({ code: 'session_owned' });
});

test('a forced close ends the queued turns of a session that has lost its owner', async () => {
  const { own, first, next, dispatcher, id } = await hosts([{ hang: true }]);
  await dispatcher.send(id, 'One');
  const queued = await dispatcher.send(id, 'Two', { whenBusy: 'queue' });
  await first.runtime.close();
  await dispatcher.close(id, { force: true });
  expect(await own.runtime.listSessions()).toMatchObject([{ state: 'closed', live: false }]);
  expect((await own.runtime.listSessions())[0].turnId).toBeUndefined();
  expect((await queued.outcome()).status).toBe('interrupted');
  expect(next.launches).toEqual([]);
});

test('a forced close of a session that nobody holds says that a postponed turn had begun', async () => {
  const { first, dispatcher, id } = await hosts([[{ fail: new ReinsError('usage_limit', 'Reached.') }]]);
  await firstEvent(await dispatcher.send(id, 'One', { id: 'one', onUsageLimit: 'wait' }), 'turn.postponed');
  await first.runtime.close();
  await dispatcher.close(id, { force: true });
  const { error } = await (await (await dispatcher.viewSession(id)).turn('one')).outcome();
  expect(error).toMatchObject({ code: 'interrupted', uncertain: true });
});

test('a response that meets the close of its own runtime fails with that reason', async () => {
  const { own, first, dispatcher, id } = await hosts(() => [MAKE, 'Built']);
  const { data: request } = await firstEvent(await dispatcher.send(id, 'Build'), 'request.created');
  await first.runtime.close();
  const response = dispatcher.respond(request.id, { type: 'approve' }).catch((error) => error);
  await own.runtime.close();
  expect(await response).toBeInstanceOf(ReinsError);
});
