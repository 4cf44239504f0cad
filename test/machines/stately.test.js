import { fromTurn } from 'agent-reins/actors';
import { declaredTransitions, stateNodes, toStately, transitionsOf } from 'agent-reins/graph';
import * as machines from 'agent-reins/machines';
import { expect, test } from 'vitest';
import { and, assign, createMachine, fromPromise, not, StateMachine, setup, stateIn } from 'xstate';

const ids = (nodes) => nodes?.map(({ id }) => id);
const readBack = (machine) => createMachine(JSON.parse(JSON.stringify(toStately(machine))));

/** All of a machine but the names of its code. */
const shapeOf = (machine) =>
  stateNodes(machine).map((node) => ({
    ...{ id: node.id, type: node.type, history: node.history, tags: node.tags, description: node.description },
    ...{ initial: ids(node.initial.target), invoke: ids(node.invoke), actions: [node.entry.length, node.exit.length] },
    transitions: transitionsOf(node).map(({ eventType, target, guard, actions, reenter }) => [
      ...[eventType, ids(target), guard !== undefined, actions.length, reenter],
    ]),
  }));

const ours = Object.entries(machines).filter(([, value]) => value instanceof StateMachine);

test.each(ours)('%s reads back with the same states and transitions', (_, machine) => {
  expect(shapeOf(readBack(machine))).toEqual(shapeOf(machine));
  expect(declaredTransitions(readBack(machine))).toEqual(declaredTransitions(machine));
});

const isLate = () => false;
const job = setup({ guards: { isLate: () => true } }).createMachine({
  id: 'job',
  context: { task: 'data-context', env: { TOKEN: 'secret' } },
  initial: { target: 'work', actions: () => {} },
  on: { 'reset.*': { target: '.work', reenter: true }, never: undefined },
  states: {
    work: {
      type: 'parallel',
      tags: 'busy',
      description: 'Two at once.',
      entry: [assign({ task: 'data-assigned' }), () => {}, { type: 'log', params: { text: 'data-params' } }],
      onDone: [{ guard: and(['isLate', not(isLate), stateIn('work')]), target: 'paused' }, '#end'],
      after: { 50: { guard: () => true, target: 'paused' }, patience: 'paused' },
      states: {
        left: {
          initial: 'a',
          states: {
            a: {
              invoke: {
                src: fromTurn({}, { agent: 'claude', auth: { apiKey: 'secret' } }),
                input: { prompt: 'data-prompt', auth: { apiKey: 'secret' }, mcpServers: { docs: { url: 'secret' } } },
                onDone: 'b',
                onError: { guard: () => false, target: 'b' },
              },
            },
            b: { type: 'final' },
            last: { type: 'history', history: 'deep', target: 'b' },
          },
        },
        right: { invoke: [{ id: 'own', src: fromPromise(async () => {}), onSnapshot: { actions: 'log' } }] },
      },
    },
    paused: { id: 'paused', route: {}, always: { guard: isLate, target: 'work.left.last' } },
    over: { id: 'end', type: 'final' },
  },
});

test("a user's machine reads back with the same states and transitions", () => {
  expect(shapeOf(readBack(job))).toEqual(shapeOf(job));
  expect(toStately(readBack(job))).toEqual(toStately(job));
});

test('each inline function gets a name that nothing else has, and keeps it', () => {
  const { work, paused } = toStately(job).states;
  expect(work.entry).toEqual([{ type: 'assign in work' }, { type: 'action in work' }, { type: 'log' }]);
  expect(work.after[50].guard).toEqual({ type: 'guard in work' });
  expect(work.onDone[0].guard).toEqual({ type: 'and(isLate, not(isLate 2), stateIn in work)' });
  expect(paused.always.guard).toEqual({ type: 'isLate 2' });
  expect([work.states.left.states.a, work.states.right].map(({ invoke }) => invoke[0].src)).toEqual([
    'fromTurn',
    'actor in right',
  ]);
});

test('static data is kept only when asked for, and a secret option never', () => {
  const canaries = (options) => JSON.stringify(toStately(job, options)).match(/data-\w+|secret/g);
  expect(canaries()).toBeNull();
  expect(canaries({ payloads: true })).toEqual(['data-context', 'data-params', 'data-prompt']);
});

test('a config in place of its machine is refused', () => {
  expect(() => toStately(job.config)).toThrow('Expected a machine');
});
