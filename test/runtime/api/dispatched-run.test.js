import { agent } from 'agent-reins';
import { expect, test, vi } from 'vitest';
import { failure, faultyStore, newStore, scratch } from '../../support/puppet.js';
import { firstEvent } from '../../support/real-agent.js';
import { gate, MAKE, scripted } from '../../support/scripted.js';

const ASKS = { permissions: 'allow-reads' };

/** A dispatcher whose sessions go to the latest `worker()`. `placing.before` holds each placement up. */
async function fleet(script) {
  const [cwd, file, workers, placing] = [scratch(), newStore(), [], {}];
  const { store, real, faults } = await faultyStore(file);
  const { runtime } = await scripted([], { store });
  const dispatcher = runtime.dispatcher(async (id, run) => {
    await placing.before?.();
    await (run ? workers.at(-1).runtime.holdRun(run) : workers.at(-1).runtime.openSession(id));
    await placing.after?.();
  });
  return {
    ...{ runtime, dispatcher, placing, real, faults },
    run: (prompt, options) => dispatcher.run(prompt, { agent: 'scripted', cwd, sessionId: 's', ...options }),
    async worker(options) {
      workers.push(await scripted(script, { cwd, store: file, ...options }));
      return workers.at(-1);
    },
  };
}

/** Has a step wait, and resolves `reached` when something has got to it. */
function checkpoint() {
  const [reached, held] = [gate(), gate()];
  const wait = () => {
    reached.open();
    return held.step.until;
  };
  return { reached: reached.step.until, wait, open: held.open };
}

test('a signal ends the wait for a placement, and the session that comes late is closed', async () => {
  const { run, worker, placing, runtime } = await fleet([]);
  const { agent, awake } = await worker();
  const [{ reached, wait, open }, stop] = [checkpoint(), new AbortController()];
  placing.before = wait;
  const result = failure(run('Go', { signal: stop.signal }));
  await reached;
  stop.abort();
  expect((await result).code).toBe('cancelled');
  open();
  await vi.waitFor(async () => expect(await runtime.listSessions()).toMatchObject([{ live: false }]), 30_000);
  expect([agent.prompts, awake()]).toEqual([[], 0]);
});

test("a session waits for its own run's prompt and no other's, and closes if that is late", async () => {
  const { run, worker, placing, dispatcher } = await fleet(['Done.']);
  const { clock, runtime, agent, launches } = await worker();
  const { reached, wait, open } = checkpoint();
  placing.after = wait;
  const wide = run('Wide', { permissions: 'allow-all' });
  await reached;
  expect((await failure(run('Narrow'))).code).toBe('session_owned');
  await clock.advance(30_000);
  await firstEvent(await dispatcher.viewSession('s'), 'session.closed');
  expect(await runtime.holds('s')).toBe(false);
  open();
  expect((await wide).text).toBe('Done.');
  expect([agent.prompts, launches.at(-1).settings.permissions]).toEqual([['Wide'], 'allow-all']);
});

test.each([
  ['is denied', false, { type: 'deny', reason: expect.stringContaining('Nobody is present') }],
  ["is left to the agent's handler", true, { type: 'approve' }],
])('the request of a queued turn that another runtime has taken over %s', async (_, isHandled, reply) => {
  const { run, worker, dispatcher, real, faults } = await fleet((prompt) =>
    prompt === 'Build' ? MAKE : { hang: true },
  );
  const offered = gate();
  const onRequest = () => offered.step.until.then(() => ({ type: 'approve' }));
  const agents = { coder: agent('scripted', { ...ASKS, ...(isHandled && { onRequest }) }) };
  const full = await worker({ agents, limits: { runningTurns: 1 } });
  await firstEvent(await (await full.start()).send('Hang'), 'turn.started');
  const suspend = new AbortController();
  await failure(run('Build', { agent: 'coder', id: 't', suspend: suspend.signal, onTurn: () => suspend.abort() }));
  await full.runtime.close();

  const heir = await worker({ agents });
  await heir.runtime.openSession('s');
  // The handler answers only when the dispatcher's own call is over.
  faults.withdraw = (key) => real.withdraw(key).finally(offered.open);
  await run('Build', { agent: 'coder', id: 't' });
  expect([heir.agent.replies, (await dispatcher.viewSession('s')).status.state]).toEqual([[reply], 'closed']);
});

test('a response that lands while a run reads where its work stands is not taken for a dismissal', async () => {
  const { run, worker, dispatcher, runtime, real, faults } = await fleet((prompt) =>
    prompt === 'Build' ? MAKE : 'Built.',
  );
  const leaving = await worker();
  const options = { ...ASKS, id: 't', whenAsked: 'wait' };
  const onTurn = (turn) => firstEvent(turn, 'request.created').then(() => leaving.runtime.close());
  expect((await failure(run('Build', { ...options, onTurn }))).code).toBe('interrupted');
  await worker();
  const [{ id }] = await runtime.listRequests();
  faults.requests = async (filter) => {
    faults.requests = undefined;
    await dispatcher.respond(id, { type: 'approve' });
    return real.requests(filter);
  };
  expect((await run('Build', { ...options, onInterrupted: 'continue' })).text).toBe('Built.');
});

test("a run follows a deferred request through its worker's end, to a response that was only stored", async () => {
  const { run, worker, runtime } = await fleet((prompt) => (prompt === 'Build' ? MAKE : 'Built.'));
  const leaving = await worker();
  const [pending, parked] = [gate(), gate()];
  const onRequest = ({ status }) => {
    (status === 'parked' ? parked : pending).open();
    return { type: 'defer' };
  };
  const result = run('Build', { ...ASKS, id: 't', onInterrupted: 'continue', onRequest });
  await pending.step.until;
  const heir = await worker();
  await leaving.runtime.close();
  await parked.step.until;
  await runtime.respond((await runtime.listRequests())[0].id, { type: 'approve' });
  expect((await result).text).toBe('Built.');
  expect([heir.agent.prompts, heir.awake()]).toEqual([[expect.stringContaining('approved')], 0]);
});
