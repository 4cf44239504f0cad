import { INVARIANTS, lifecycleModels, proveLifecycle, transitionTests } from 'agent-reins/graph';
import { describe, expect, test } from 'vitest';
import { mutate, mutateTree } from './mutate.js';

test.each(lifecycleModels.session.inputs)(
  'every invariant holds in every state that the machines can reach from input %$',
  (input) => {
    expect(proveLifecycle({ inputs: [input] }).states).toBeGreaterThan(0);
  },
);

const [plain, failStop, leased, borrowed] = lifecycleModels.session.inputs;
const tell = (type) => ({ type: 'tellAgent', params: { type } });
const without = (actions, name) => actions.filter((action) => action !== name);

/** By invariant: what is broken, in which machine and state, how, and the input that shows it if that is not the first. */
const MUTANTS = {
  'no machine throws': [['a message to nobody', 'session live.idle', (s) => (s.on.send = { actions: 'failTurn' })]],
  'a turn has at most one terminal event': [
    [
      'a second terminal event',
      'turn ending',
      (s) => (s.always[1].actions = [s.always[1].actions, s.always[1].actions]),
    ],
  ],
  'a request is settled at most once': [
    ['a request is settled on its way too', 'request answering', (s) => (s.exit = { type: 'settle', params: {} })],
  ],
  'no request is pending after its turn': [
    ['a turn does not wait for its requests', 'turn ending', (s) => delete s.always[2].guard],
  ],
  'no prompt, answer or cancel is sent twice': [
    [
      'an unconfirmed prompt is sent again',
      'turn active.admitting',
      (s) => (s.after.turnStart = { target: 'admitting', reenter: true }),
    ],
    ['an uncertain answer may be given again', 'request answering', (s) => delete s.invoke.onDone[1].guard],
  ],
  'a session never has two processes': [
    ['an agent that is awake is woken', 'turn active.unsent.queued.waiting', (s) => delete s.invoke.onDone[0].guard],
  ],
  'an agent is told nothing before its launch': [
    ['an agent that sleeps is not woken', 'turn active.unsent.queued.waiting', (s) => s.invoke.onDone.shift()],
  ],
  'a prompt goes out only once the store has been told of that': [
    ['a dispatch is not marked', 'turn active.unsent.dispatching', (s) => delete s.entry],
  ],
  'a turn that is not sent ends without a word to the agent': [
    [
      'a queued turn is cancelled at the agent',
      'turn active.unsent',
      (s) => s.on.cancel.actions.unshift(tell('cancel')),
    ],
  ],
  "a steer is taken or refused before the agent's own end counts": [
    ['the end does not wait for a steer', 'turn active.finishing', (s) => delete s.always[1].guard],
  ],
  "a caller's cancel is stored, or ends the turn at once": [
    ['a held cancel is not stored', 'turn active.admitting', (s) => s.on.cancel.actions.pop()],
  ],
  'a turn stays for the next owner exactly if its queue is kept and it is not dispatched': [
    ['a closed, unsent turn is interrupted', 'turn active.unsent.queued', (s) => delete s.on.close, leased],
    ['a forced close leaves the turn', 'turn active.unsent.queued', (s) => delete s.on.close.guard],
  ],
  'a turn that fails to be stored is retracted exactly if the store certainly lacks it': [
    [
      'an unstored turn is not retracted',
      'turn active.unsent.dispatching',
      (s) => s.on['store.failed'].shift(),
      failStop,
    ],
  ],
  'a request is parked only if it can be answered later': [
    ['every request is parked', 'request pending', (s) => delete s.on.park[0].guard, leased],
  ],
  'a turn is parked only together with all its requests': [
    ['an answer on its way is parked over', 'request pending', (s) => delete s.on.respond.actions],
  ],
  'a session sleeps or parks only when a check has just found nothing to lose': [
    ['a sleep ignores its check', 'session live.drowsy', (s) => delete s.invoke.onDone[0].guard],
    [
      'a parking ignores its check',
      'turn active.working.awaitingInput.checking',
      (s) => delete s.invoke.onDone[0].guard,
    ],
  ],
  'a draining session lets its turn end, and starts no other': [
    ['a drain is forgotten', 'session live.busy', (s) => s.invoke.onDone.splice(3, 1), leased],
    [
      'a drain interrupts',
      'session live.busy.running',
      (s) => (s.on.drain.actions = ['noteQueue', 'interruptTurn']),
      leased,
    ],
  ],
  'queued turns wait for the continuation that a session was opened for': [
    ['a borrowed session is not reserved', 'session live.starting', (s) => s.invoke.onDone.splice(2, 1), borrowed],
  ],
  'a lost lease kills the agent and closes the journal at once': [
    [
      'the agent winds down after a lost lease',
      'session live.busy',
      (s) => (s.on['lease.lost'].actions = without(s.on['lease.lost'].actions, 'killAgent')),
      leased,
    ],
    ['the journal outlives the lease', 'session live.busy', (s) => s.invoke.onDone.shift(), leased],
  ],
  'nothing is sent to the agent after a lease is lost': [
    ['a lost lease is a cancel', 'turn active.working', (s) => (s.on['lease.lost'] = 'cancelling'), leased],
  ],
  'a success is replaced if its write fails or its lease is lost first': [
    ['a failed write leaves a success', 'turn confirming', (s) => delete s.on['store.failed'], failStop],
  ],
  'no turn is dropped without a terminal event': [
    ['a close drops the turn', 'session live.busy', (s) => (s.on.close = '#session.ending')],
  ],
  'nothing uncertain returns to idle or to sleep': [
    ['an uncertain turn goes to idle', 'session live.busy', (s) => s.invoke.onDone.splice(2, 1)],
  ],
  'a session that is asleep, retired or closed holds no process': [
    ['a close skips the release', 'session ending', (s) => (s.initial = 'recording')],
    ['a release is only waited for', 'session asleep.releasing', (s) => delete s.invoke],
    ['a failed start keeps its agent', 'startup rollingBack', (s) => (s.initial = 'freeingId')],
  ],
  'where a success must be stored to count, its turn lasts until it is': [
    ['a success is not confirmed', 'turn ending', (s) => s.always.shift(), failStop],
  ],
  'the agent is heard exactly while it has a prompt': [
    ['the agent is not heard while it stops', 'turn active.cancelling', (s) => delete s.tags],
    ['the agent is heard after its end', 'turn active.reviewing', (s) => (s.tags = 'hearsAgent')],
  ],
  'a session with nothing to do closes exactly if no caller has it': [
    ['every idle session closes', 'session live.idle', (s) => delete s.on['queue.empty'].guard],
    ['a borrowed session sleeps on', 'session asleep.sleeping', (s) => delete s.on['queue.empty'], borrowed],
  ],
  'every turn has a way to its terminal event': [
    ['an end that never comes', 'turn ending', (s) => s.always.splice(1, 1)],
  ],
  'every wait has a deadline, or is for a person or a slot': [
    ['no cancel timeout', 'turn active.cancelling', (s) => delete s.after],
    ['no turn timeout', 'turn active.working.running', (s) => delete s.after.turn],
    ['no command timeout', 'command sending', (s) => delete s.after],
    ['no startup timeout', 'startup starting.opening', (s) => delete s.after],
  ],
};

/** One request at a time, on a caller's turn, is enough to show each of these. */
const allow = ({ event }, { tree }) =>
  event.id !== 'b' &&
  !event.named &&
  event.route !== 'byAgent' &&
  !(event.type === 'steer' && tree['session/turn/request.a']);

describe('a broken machine is caught', () => {
  const mutants = Object.entries(MUTANTS).flatMap(([invariant, some]) =>
    some.map((one) => [...one.slice(0, 3), invariant, one[3]]),
  );

  test.each(mutants)('%s', (_, where, change, invariant, input = plain) => {
    const machine = mutateTree(...where.split(' '), change);
    expect(() => proveLifecycle({ inputs: [input], allow, machine })).toThrow(`It is not true that ${invariant}.`);
  });

  test('every invariant has such a test', () => {
    expect(Object.keys(MUTANTS)).toEqual(INVARIANTS.map(({ name }) => name));
  });

  test('the error is a shortest trace', () => {
    const machine = mutateTree('startup', 'starting.committing', (state) => delete state.after);
    expect(() => proveLifecycle({ inputs: [plain], allow, machine })).toThrow(
      /:\n {2}1\. startup: reconcile done → .*\n {2}2\. .*\n {2}3\. startup: agent.accepted → session live.starting, startup starting.committing$/,
    );
  });

  test('a transition that nothing can take fails the coverage test by name', () => {
    const model = lifecycleModels.request;
    const shadowed = mutate(model.machine, 'raised', (state) => state.always.push({ target: 'expired' }));
    expect(transitionTests(shadowed, model).at(-1).run).toThrow(
      /1 of \d+ .*\n.*request\.raised: always #2 → request\.expired/,
    );
  });

  test('a new transition is tested without a new sample', () => {
    const model = lifecycleModels.command;
    const grown = mutate(model.machine, 'sending', (state) => (state.on.novel = 'rejected'));
    const tests = transitionTests(grown, model);
    expect(tests.map(({ name }) => name)).toContain('start, novel → rejected');
    for (const { run } of tests) run();
  });
});
