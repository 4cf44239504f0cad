import {
  declaredTransitions,
  edgePaths,
  replayPath,
  toMermaid,
  transitionCoverage,
  transitionTests,
} from 'agent-reins/graph';
import { expect, test } from 'vitest';
import { assign, createMachine, fromPromise, raise, sendParent, sendTo, setup } from 'xstate';

// The tools on machines as users write them.

const names = (paths) => paths.map(({ name }) => name);

function expectProved(machine, options) {
  const { declared, fired, missed } = transitionCoverage(machine, options);
  expect([missed, fired.toSorted()]).toEqual([[], declared.toSorted()]);
}

const fetching = createMachine({
  id: 'fetch',
  initial: 'idle',
  states: {
    idle: { on: { go: 'loading' } },
    loading: {
      invoke: {
        id: 'load',
        systemId: 'loader',
        src: fromPromise(() => expect.unreachable('A real actor ran.')),
        onDone: [{ guard: ({ event }) => event.output.length === 0, target: 'idle' }, { target: 'shown' }],
        onError: 'idle',
      },
      after: { 50: 'idle', 5000: 'shown' },
    },
    shown: { type: 'final' },
  },
});
const outputs = [[], ['item']].map((output) => ({ type: 'xstate.done.actor.load', output }));

test('an inline actor is stubbed, and its results and both numeric timeouts are edges', () => {
  expect(names(edgePaths(fetching, { events: outputs }))).toEqual([
    'start → idle',
    'start, go → loading',
    'start, go, load done {"output":[]} → idle',
    'start, go, load done {"output":["item"]} → shown',
    'start, go, load error {"error":"Failed"} → idle',
    'start, go, after 50 → idle',
    'start, go, after 5000 → shown',
  ]);
  expectProved(fetching, { events: outputs });
});

test('a guard that reads a payload with no sample is named, with the remedy', () => {
  expect(() => edgePaths(fetching)).toThrow(/In loading.*"load done".*sample of type "xstate.done.actor.load"/s);
});

test('coverage lists what too few samples or paths miss', () => {
  expect(transitionCoverage(fetching, { events: [outputs[1]] }).missed).toEqual([
    'fetch.loading: load done [guard] → fetch.idle',
  ]);
  const some = edgePaths(fetching, { events: outputs }).slice(0, 2);
  expect(transitionCoverage(fetching, {}, some).fired).toEqual(['fetch.idle: go → fetch.loading']);
});

test('root, eventless, wildcard, parallel, history, raised and snapshot transitions are all covered', () => {
  const machine = createMachine({
    initial: 'boot',
    on: { 'reset.*': '.work' },
    states: {
      boot: { always: 'work' },
      work: {
        type: 'parallel',
        invoke: { id: 'feed', src: 'feed', onSnapshot: { target: 'paused' } },
        on: {
          pause: { target: 'paused', actions: sendParent({ type: 'paused' }) },
          poke: { actions: sendTo('feed', { type: 'x' }) },
        },
        onDone: 'finished',
        states: {
          left: { initial: 'a', states: { a: { on: { next: 'b' } }, b: { type: 'final' }, last: { type: 'history' } } },
          right: {
            initial: 'c',
            states: { c: { on: { '*': { actions: raise({ type: 'ready' }) }, ready: 'd' } }, d: { type: 'final' } },
          },
        },
      },
      paused: { on: { resume: 'work.left.last' } },
      finished: {},
    },
  });
  expect(declaredTransitions(machine)).toHaveLength(10);
  expectProved(machine);
});

test('a timeout or a result that leaves its state active happens once in a path', () => {
  const count = assign({ count: ({ context }) => context.count + 1 });
  const machine = createMachine({
    context: { count: 0 },
    initial: 'on',
    states: {
      on: { invoke: { id: 'job', src: 'job', onDone: { actions: count } }, after: { 10: { actions: count } } },
    },
  });
  expect(Math.max(...edgePaths(machine).map(({ steps }) => steps.length))).toBe(2);
  expectProved(machine);
});

const counter = createMachine({
  context: ({ input }) => ({ count: input.from }),
  on: { add: { actions: assign({ count: ({ context }) => context.count + 1 }) } },
});

test('an endless graph is refused with the remedy, and a view or a bound makes it finite', () => {
  const inputs = [{ from: 0 }];
  expect(() => edgePaths(counter, { inputs, limit: 100 })).toThrow(/more than 100 edges.*`view`/);
  expect(edgePaths(counter, { inputs, view: ({ count }) => Math.min(count, 2) })).toHaveLength(4);
  expect(edgePaths(counter, { inputs, allow: (_, { context }) => context.count < 2 })).toHaveLength(3);
});

test('a machine that needs input says so', () => {
  expect(() => edgePaths(counter)).toThrow(/at its start.*`inputs`/);
});

const door = setup({ actions: { ring: () => {} } }).createMachine({
  initial: 'shut',
  states: { shut: { on: { knock: { target: 'open', actions: 'ring' } } }, open: { after: { 10: 'shut' } } },
});

test('a replay fails on an action that throws, on a failed check, and on an actor that is not where the graph is', () => {
  const [, knock] = edgePaths(door);
  const throwing = door.provide({ actions: { ring: () => expect.unreachable('No bell.') } });
  expect(() => replayPath(throwing, knock)).toThrow(/"start, knock → open" failed at step 1 \(knock\).*No bell/);

  const check = (snapshot) => expect(snapshot.value).toBe('shut');
  expect(transitionTests(door, { check })[1].run).toThrow(/step 1.*expected 'open' to be 'shut'/);

  const stuck = createMachine({ initial: 'shut', states: { shut: {} } });
  expect(() => replayPath(stuck, knock)).toThrow(/The actor is at .*"shut".*the graph at .*"open"/);
});

test('a diagram nests states, merges arrows, and keeps odd names as text', () => {
  const machine = createMachine({
    initial: 'a',
    states: {
      a: { initial: 'say "hi"', on: { 'x;<b>': 'z', y: 'z', stay: {} }, states: { 'say "hi"': {} } },
      z: { type: 'final' },
    },
  });
  expect(toMermaid(machine)).toMatchInlineSnapshot(`
    "stateDiagram-v2
      state "a" as s1 {
        state "say #34;hi#34;" as s2
        [*] --> s2
      }
      state "z" as s3
      [*] --> s1
      s1 --> s3: x#59;#60;b#62;<br>y
      classDef final stroke-width:3px,font-weight:bold
      class s3 final"
  `);
});

test('an actor that is spawned without an id does not tell states apart', () => {
  const machine = setup({ actors: { child: fromPromise(async () => {}) } }).createMachine({
    context: { child: null },
    initial: 'a',
    states: {
      a: { on: { go: { target: 'b', actions: assign({ child: ({ spawn }) => spawn('child') }) } } },
      b: { on: { back: 'a' } },
    },
  });
  expectProved(machine);
});

test('a mistyped option and a check that could fail unseen are refused', () => {
  expect(() => transitionTests(door, { checks() {} })).toThrow('There is no option "checks"');
  expect(transitionTests(door, { check: async () => {} })[0].run).toThrow('must not be asynchronous');
});
