import { join } from 'node:path';
import { createRuntime, openStore } from 'agent-reins';
import { scriptedAgent } from 'agent-reins/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { failure, firstOf, scratch, settle } from '../../support/puppet.js';
import { MAKE, scripted } from '../../support/scripted.js';
import { outsider } from '../../support/stores.js';

test.each([
  [undefined, 45_000],
  [120_000, 240_000],
])('with a lease of %s ms, a silent owner is waited for %i ms', async (leaseMs, patienceMs) => {
  const cwd = scratch();
  const [owners, callers] = [await openStore(join(cwd, 'agents.db')), await openStore(join(cwd, 'agents.db'))];
  const runtimeOn = (store) => createRuntime({ store, adapters: [scriptedAgent([{ hang: true }])] });
  const [owner, caller] = [await runtimeOn(owners), await runtimeOn(callers)];
  onTestFinished(async () => {
    await Promise.all([owner.close(), caller.close()]);
    await Promise.all([owners.close(), callers.close()]);
  });
  callers.lease = leaseMs && { leaseMs };
  vi.spyOn(owners, 'messages').mockResolvedValue([]);
  const session = await owner.startSession({ agent: 'scripted', cwd });
  const turn = await (await caller.viewSession(session.id)).turn((await session.send('Go')).id);

  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const polled = new Promise((resolve) => vi.spyOn(callers, 'resultOf').mockImplementation(async () => resolve()));
  const gaveUp = vi.fn();
  const cancelled = failure(turn.cancel()).then(gaveUp);
  await polled;
  vi.advanceTimersByTime(patienceMs - 1);
  await settle();
  expect(gaveUp).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  await cancelled;
  expect(gaveUp.mock.calls[0][0]).toMatchObject({ code: 'timeout', uncertain: true });
});

test('a prompt, an answer and the reply to them are never stored in the clear, though the two processes share no key', async () => {
  const store = join(scratch(), 'agents.db');
  const query = await outsider(store);
  const [owner, caller] = [
    await scripted([[MAKE, 'Done.']], { store }),
    await scripted([], { store, sealKey: 'another' }),
  ];
  await query('create table seen (text)');
  await query('create trigger posted after insert on messages begin insert into seen values (new.body); end');
  await query('create trigger answered after update on messages begin insert into seen values (new.result); end');
  const { id } = await owner.start();

  const turn = await caller.runtime.dispatcher(async () => {}).send(id, 'The password is hunter2');
  const request = (await firstOf(turn.events(), 'request.created')).data;
  await caller.runtime.respond(request.id, { type: 'deny', reason: 'Use hunter2' });
  expect(await turn.outcome()).toMatchObject({ status: 'completed', denied: [{ reason: 'Use hunter2' }] });
  expect(owner.agent.prompts).toEqual(['The password is hunter2']);
  const seen = await query('select text from seen');
  expect(seen.length).toBeGreaterThanOrEqual(4);
  expect(JSON.stringify(seen)).not.toMatch(/hunter2|prompt|reason|turnId/);
});
