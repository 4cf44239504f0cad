import { Transcript } from 'agent-reins';
import { expect, test, vi } from 'vitest';
import {
  broken,
  collect,
  failure,
  faultyStore,
  firstOf,
  newStore,
  scratch,
  settle,
  typesOf,
} from '../../support/puppet.js';
import { gate, MAKE, scripted } from '../../support/scripted.js';

const edit = (diff) => ({ tool: 'edit', action: { type: 'edit', paths: ['a.txt'], diff } });

/** A host that closes while its agent waits on `step`, and the next host on the same store. */
async function restarted(step, nextScript, { queued = [], turnOptions } = {}) {
  const shared = { store: newStore(), cwd: scratch() };
  const first = await scripted([step], shared);
  const session = await first.start({ id: 's' });
  const turn = await session.send('Build', { id: 'first', ...turnOptions });
  const { data: request } = await firstOf(turn.events(), 'request.created');
  const waiting = await Promise.all(queued.map((id) => session.send(id, { id, whenBusy: 'queue' })));
  await first.runtime.close();
  expect(typesOf(await collect(turn.events())).slice(-2)).toEqual(['request.parked', 'turn.interrupted']);
  return { ...(await scripted(nextScript, shared)), request, waiting, shared };
}

test('an approval outlives its host, and lets exactly that action run once in a continuation', async () => {
  const other = { ...MAKE, action: { type: 'command', command: 'make clean' } };
  const { runtime, agent, request, launches } = await restarted(MAKE, [[other, MAKE, MAKE, '{}']], {
    turnOptions: { output: { type: 'object' } },
  });
  expect(await runtime.listRequests()).toEqual([{ ...request, status: 'parked' }]);
  expect(await runtime.listSessions({ needsInput: true })).toMatchObject([{ id: 's', state: 'closed' }]);
  runtime
    .observe()
    .subscribe(({ type, data }) => type === 'request.created' && runtime.respond(data.id, { type: 'deny' }));

  const { turn } = await runtime.respond(request.id, { type: 'approve' });
  expect((await turn.outcome()).output).toEqual({});
  expect(agent.replies.map(({ type }) => type)).toEqual(['deny', 'approve', 'deny']);
  expect([agent.prompts[0], launches[0].host.resume]).toEqual([
    expect.stringMatching(/"make".*now approved/s),
    expect.anything(),
  ]);
  expect(await runtime.listRequests({ id: request.id, status: 'resolved' })).toHaveLength(1);
  await expect(runtime.respond(request.id, { type: 'approve' })).rejects.toMatchObject({ code: 'already_resolved' });
  await firstOf(
    (await runtime.viewSession('s')).events({ after: (await collect(turn.events())).at(-1).seq }),
    'session.closed',
  );
});

test('an edit of the same file with another diff is asked afresh', async () => {
  const { runtime, request } = await restarted(edit('+a'), [edit('+b')]);
  const { turn } = await runtime.respond(request.id, { type: 'approve' });
  expect((await firstOf(turn.events(), 'request.created')).data.action.diff).toBe('+b');
  // The runtime opened the session, so it is there to be taken.
  expect((await runtime.openSession('s')).status.turnId).toBe(turn.id);
});

test('an answer or a denial reaches the model, and an unsuitable one leaves the request parked', async () => {
  const asked = await restarted({ question: 'Which?', options: ['Red'] }, ['Fine.']);
  await expect(asked.runtime.respond(asked.request.id, { type: 'approve' })).rejects.toMatchObject({
    code: 'invalid_response',
  });
  await (await asked.runtime.respond(asked.request.id, { type: 'answer', answers: { q: 'Red' } })).turn.outcome();
  expect(asked.agent.prompts[0]).toMatch(/Which\?.*"q":"Red"/s);

  const denied = await restarted(MAKE, ['Fine.']);
  await (await denied.runtime.respond(denied.request.id, { type: 'deny', reason: 'Too slow' })).turn.outcome();
  expect(denied.agent.prompts[0]).toMatch(/denied.*Too slow/s);
});

test('a cancel settles a parked request and starts nothing', async () => {
  const { runtime, request, launches } = await restarted(MAKE, []);
  expect((await runtime.respond(request.id, { type: 'cancel' })).turn.id).toBe('first');
  expect([await runtime.listRequests(), launches]).toEqual([[], []]);
});

test.each(['nobody', 'this runtime', 'another runtime'])(
  'a dismissal is an event that a live transcript follows, if %s holds the session',
  async (holder) => {
    const { runtime, request, shared } = await restarted(MAKE, ['Fine.']);
    const { rows, seq } = await (await runtime.viewSession('s')).snapshot();
    if (holder !== 'nobody') await runtime.openSession('s');
    const responder = holder === 'another runtime' ? (await scripted([], shared)).runtime : runtime;
    await responder.respond(request.id, { type: 'cancel' });
    const session = (await runtime.heldSession('s')) ?? (await runtime.openSession('s'));
    const later = new Transcript((await session.snapshot()).rows);
    const turn = await session.send('Never mind');
    for await (const event of turn.events()) later.add(event);
    await session.close();

    const events = await collect((await runtime.viewSession('s')).events({ after: seq }));
    expect(events.filter(({ type }) => type.startsWith('request.'))).toMatchObject([
      { type: 'request.dismissed', turnId: null, data: { id: request.id } },
    ]);
    const live = new Transcript(rows);
    for (const event of events) live.add(event);
    for (const transcript of [live, later])
      expect(transcript.rows.find(({ type }) => type === 'decision').request.status).toBe('resolved');
  },
);

test('a new prompt expires what was parked, and reopening alone does not', async () => {
  const { runtime, request } = await restarted(MAKE, ['Fine.']);
  const session = await runtime.openSession('s');
  expect(await runtime.listRequests()).toHaveLength(1);
  await session.send('Never mind');
  await expect(runtime.respond(request.id, { type: 'approve' })).rejects.toMatchObject({ code: 'request_expired' });
  expect((await session.transcript()).find(({ type }) => type === 'decision').request.status).toBe('expired');
});

test('of four responses at once from two runtimes, one continues the turn', async () => {
  const { runtime, agent, request, shared } = await restarted(MAKE, [{ hang: true }]);
  const rival = await scripted([{ hang: true }], shared);
  const results = await Promise.allSettled(
    [runtime, runtime, rival.runtime, rival.runtime].map((each) => each.respond(request.id, { type: 'approve' })),
  );
  expect(results.map(({ reason }) => reason?.code ?? 'taken').sort()).toEqual([
    ...Array(3).fill('already_resolved'),
    'taken',
  ]);
  expect([...agent.prompts, ...rival.agent.prompts]).toHaveLength(1);
});

test.each([
  ['approve', 'this'],
  ['approve', 'another'],
  ['deny', 'another'],
])('a cancel loses to an "%s" whose turn is about to be stored, and it comes from %s runtime', async (type, whose) => {
  const { request, shared } = await restarted(MAKE, []);
  const { store, real, faults } = await faultyStore(shared.store);
  const owner = await scripted([MAKE], { ...shared, store });
  const rival = whose === 'this' ? owner : await scripted([], shared);
  let cancel;
  faults.append = async (writes) => {
    if (writes.some(({ events }) => events.some(({ type }) => type === 'turn.queued'))) {
      cancel = rival.runtime.respond(request.id, { type: 'cancel' }).catch(({ code }) => code);
    }
    return real.append(writes);
  };
  await owner.runtime.respond(request.id, { type });
  expect(await cancel).toBe('already_resolved');
});

test('an approval loses to a cancel that arrives while the session is reopened, and nothing runs', async () => {
  const { runtime: rival, request, shared } = await restarted(MAKE, []);
  const { store, real, faults } = await faultyStore(shared.store);
  const { runtime, agent } = await scripted([MAKE], { ...shared, store });
  faults.claim = async (...args) => {
    await rival.respond(request.id, { type: 'cancel' });
    return real.claim(...args);
  };
  await expect(runtime.respond(request.id, { type: 'approve' })).rejects.toMatchObject({ code: 'already_resolved' });
  expect(agent.prompts).toEqual([]);
});

test.each(['approve', 'cancel'])('of "%s" and a cancel at once in a held session, one wins', async (type) => {
  const { runtime, agent, request } = await restarted(MAKE, [MAKE]);
  await runtime.openSession('s');
  const results = await Promise.allSettled([type, 'cancel'].map((type) => runtime.respond(request.id, { type })));
  expect(results.map(({ reason }) => reason?.code ?? 'taken').sort()).toEqual(['already_resolved', 'taken']);
  await results[0].value?.turn.outcome();
  expect(agent.replies).toHaveLength(type === 'approve' && results[0].value ? 1 : 0);
});

test('a request can still be cancelled after an approval that failed', async () => {
  const { runtime: rival, request, shared } = await restarted(MAKE, []);
  const { store, faults } = await faultyStore(shared.store);
  const { runtime } = await scripted([MAKE], { ...shared, store });
  await runtime.openSession('s');
  faults.turn = broken;
  await expect(runtime.respond(request.id, { type: 'approve' })).rejects.toMatchObject({ code: 'store' });
  await settle();
  await rival.respond(request.id, { type: 'cancel' });
  expect(await rival.listRequests()).toEqual([]);
});

test('queued turns wait for the next owner, can be cancelled meanwhile, and run after a continuation', async () => {
  const { runtime, agent, request, waiting } = await restarted(MAKE, () => 'Fine.', { queued: ['a', 'b', 'c'] });
  expect(await failure(waiting[0].outcome())).toMatchObject({
    code: 'session_closed',
    message: expect.stringContaining('still queued'),
  });
  const view = await runtime.viewSession('s');
  expect([await (await view.turn('b')).cancel(), await (await view.turn('b')).cancel(), agent.prompts]).toEqual([
    true,
    false,
    [],
  ]);
  await runtime.respond(request.id, { type: 'approve' });
  await (await (await runtime.viewSession('s')).turn('c')).outcome();
  expect(agent.prompts).toEqual([expect.stringContaining('interrupted'), 'a', 'c']);
});

test('a request of an agent that cannot resume expires with its turn', async () => {
  const { runtime, start } = await scripted([MAKE], { adapter: { capabilities: { permissions: 'native' } } });
  const session = await start();
  await firstOf((await session.send('Go')).events(), 'request.created');
  await session.close({ force: true });
  expect(await runtime.listRequests({ status: ['parked', 'expired'] })).toMatchObject([{ status: 'expired' }]);
});

test("another runtime's response, steer and cancel reach the owner, with its errors", async () => {
  const shared = { store: newStore() };
  const { step } = gate();
  const [owner, other] = [await scripted([[MAKE, step]], shared), await scripted([], shared)];
  const own = await (await owner.start({ id: 's' })).send('Go');
  const { data } = await firstOf((await other.runtime.viewSession('s')).events(), 'request.created');
  await expect(other.runtime.openSession('s')).rejects.toMatchObject({ code: 'session_owned' });

  const { turn } = await other.runtime.respond(data.id, { type: 'approve' });
  expect([turn.id, owner.agent.replies]).toEqual([own.id, [{ type: 'approve' }]]);
  await turn.steer('More');
  expect(await turn.cancel()).toBe(true);
  expect((await turn.outcome()).status).toBe('cancelled');
  await expect(turn.steer('More')).rejects.toMatchObject({ code: 'turn_not_running' });
  expect(other.launches).toEqual([]);
});

test.each([
  ['a read that names no path', { type: 'read' }],
  ['a URL', { type: 'network', url: 'https://example.test/' }],
])('the approval of %s covers only the same call', async (_, action) => {
  const call = (input) => ({ tool: 'any', action, input });
  const { runtime, request } = await restarted(call('harmless'), [call('harmful')]);
  const { turn } = await runtime.respond(request.id, { type: 'approve' });
  expect((await firstOf(turn.events(), 'request.created')).data.input).toBe('harmful');
});

test('a run leaves a stored queue alone, and a queued turn expires what was parked when it starts', async () => {
  const { runtime, run, agent, request } = await restarted(MAKE, ['Fine.'], { queued: ['never mind'] });
  await expect(run('Go', { sessionId: 's', permissions: 'allow-all' })).rejects.toMatchObject({
    code: 'turn_in_progress',
  });
  await (await (await runtime.openSession('s')).turn('never mind')).outcome();
  await expect(runtime.respond(request.id, { type: 'approve' })).rejects.toMatchObject({ code: 'request_expired' });
  expect(agent.prompts).toEqual(['never mind']);
});

test('a stored prompt that lost a credential is failed rather than sent altered', async () => {
  vi.stubEnv('DB_PASSWORD', 'made-up-password');
  const { runtime, agent } = await restarted(MAKE, ['Fine.'], { queued: ['use made-up-password', 'next'] });
  const session = await runtime.openSession('s');
  await (await session.turn('next')).outcome();
  expect((await (await session.turn('use made-up-password')).outcome()).error).toMatchObject({
    uncertain: false,
    message: expect.stringContaining('held a credential'),
  });
  expect(agent.prompts).toEqual(['next']);
});
