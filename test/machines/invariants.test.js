import { INVARIANTS, lifecycleModels, proveLifecycle, transitionTests } from 'agent-reins/graph';
import { turnMachine } from 'agent-reins/machines';
import { describe, expect, test } from 'vitest';
import { mutate, mutateTree } from './mutate.js';

test('every invariant holds in every state that the machines can reach together', () => {
  expect(proveLifecycle().states).toBeGreaterThan(0);
});

const finish = turnMachine.config.states.failed.entry;

/** What is broken, where, and the invariant that must notice. */
const MUTANTS = [
  ['no cancel timeout', 'turn', 'active.cancelling', (state) => delete state.after, 'every wait has a deadline'],
  ['no turn timeout', 'turn', 'active.working.running', (state) => delete state.after.turn, 'every wait has'],
  ['no command timeout', 'command', 'sending', (state) => delete state.after, 'every wait has a deadline'],
  ['no startup timeout', 'startup', 'starting.opening', (state) => delete state.after, 'every wait has a deadline'],
  [
    'an uncertain turn goes to idle',
    'session',
    'live.busy',
    (state) => state.invoke.onDone.splice(1, 1),
    'nothing unc',
  ],
  [
    'an unconfirmed prompt is sent again',
    'turn',
    'active.admitting',
    (state) => Object.assign(state.after, { turnStart: { target: 'admitting', reenter: true } }),
    'no prompt, answer or cancel is sent twice',
  ],
  [
    'an uncertain answer may be given again',
    'request',
    'answering',
    (state) => delete state.invoke.onDone[1].guard,
    'no prompt, answer or cancel is sent twice',
  ],
  [
    'a turn ends without settling its requests',
    'turn',
    'active.working',
    (state) => Object.assign(state.on, { 'agent.ended': '#turn.failed' }),
    'no request is pending after its turn',
  ],
  ['requests are never expired', 'turn', 'ending', (state) => delete state.always, 'every turn has a way to its'],
  ['a second terminal event', 'turn', 'completed', (state) => (state.entry = [finish, finish]), 'a turn has at most'],
  [
    'a request is settled on its way too',
    'request',
    'answering',
    (state) => (state.exit = { type: 'settle' }),
    'a request is settled at most once',
  ],
  [
    'a close drops the turn',
    'session',
    'live.busy',
    (state) => (state.on.close = '#session.ending'),
    'no turn is drop',
  ],
  [
    'a close skips the release',
    'session',
    'ending',
    (state) => (state.initial = 'recording'),
    'a session that is asleep',
  ],
  [
    'a release is only waited for',
    'session',
    'asleep.releasing',
    (state) => delete state.invoke,
    'a session that is asleep',
  ],
  [
    'an agent that is awake is woken',
    'turn',
    'active.unsent.waiting',
    (state) => delete state.invoke.onDone[0].guard,
    'a session never has two',
  ],
  [
    'a failed start keeps its agent',
    'startup',
    'rollingBack',
    (state) => (state.initial = 'freeingId'),
    'a session that is asleep',
  ],
  [
    'a message to nobody',
    'session',
    'live.idle',
    (state) => (state.on.send = { actions: 'failTurn' }),
    'no machine throws',
  ],
];

/** One input and one request at a time are enough to show each of these. */
const small = {
  inputs: lifecycleModels.session.inputs.slice(0, 1),
  allow: ({ event }) => event.id !== 'b' && !event.named && !event.byAgent && !event.review && event.type !== 'steer',
};

describe('a broken machine is caught', () => {
  test.each(MUTANTS)('%s', (_, id, path, change, invariant) => {
    const machine = mutateTree(id, path, change);
    expect(() => proveLifecycle({ ...small, machine })).toThrow(`It is not true that ${invariant}`);
  });

  test('every invariant has such a test', () => {
    const untested = INVARIANTS.filter(({ name }) => !MUTANTS.some((mutant) => name.startsWith(mutant.at(-1))));
    expect(untested).toEqual([]);
  });

  test('the error is a shortest trace', () => {
    const machine = mutateTree('startup', 'starting.committing', (state) => delete state.after);
    expect(() => proveLifecycle({ ...small, machine })).toThrow(
      /:\n {2}1\. startup: reconcile done → .*\n {2}2\. .*\n {2}3\. startup: open done → session live.starting, startup starting.committing$/,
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
    const grown = mutate(model.machine, 'sending', (state) => (state.on = { novel: 'rejected' }));
    const tests = transitionTests(grown, model);
    expect(tests.map(({ name }) => name)).toContain('start, novel → rejected');
    for (const { run } of tests) run();
  });
});
