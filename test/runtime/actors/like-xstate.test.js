import { startWorkflow } from 'agent-reins/actors';
import { SimulatedClock } from 'agent-reins/testing';
import { expect, test } from 'vitest';
import {
  assign,
  cancel,
  createActor,
  createMachine,
  emit,
  enqueueActions,
  forwardTo,
  fromCallback,
  fromEventObservable,
  fromObservable,
  fromPromise,
  fromTransition,
  raise,
  sendParent,
  sendTo,
  setup,
  spawnChild,
  stopChild,
} from 'xstate';
import { settle } from '../../support/puppet.js';
import { restartable } from './support.js';

// Each machine is run by XState alone and as a workflow, and must do the same things in the same order.

const boom = () => expect.fail('Boom');

/** An observable that gives its values as soon as it is subscribed to, as a BehaviorSubject does. */
const eager = (note, ...values) => ({
  subscribe(observer) {
    for (const value of values) observer.next(value);
    return { unsubscribe: note('unsubscribed') };
  },
});

const listener = (note) =>
  fromCallback(({ receive, sendBack }) => {
    note('started')();
    receive((event) => (event.type === 'boom' ? boom() : sendBack({ type: 'echo' })));
    return note('stopped');
  });

/** A machine that goes from `a` to `b` on `go`, and from there to its end. */
const through = (b, { actors = {}, ...root } = {}) =>
  setup({ actors }).createMachine({
    context: {},
    initial: 'a',
    output: ({ context }) => context,
    states: { a: { on: { go: 'b' } }, b: { ...b, on: { go: 'c', ...b.on } }, c: { type: 'final' } },
    ...root,
  });

const MACHINES = {
  'entry, exit and transition actions, with the context and the event of their moment': (note) => {
    const show = ({ context, event }, params) => note([context.n, event.type, params])();
    const count = assign({ n: ({ context }) => (context.n ?? 0) + 1 });
    const entry = [show, count, show, raise({ type: 'inner' }), emit({ type: 'out' })];
    const queued = enqueueActions(({ enqueue }) => [count, show].map((action) => enqueue(action)));
    return through({ entry, exit: show, on: { inner: { actions: queued } } }, { exit: note('root exit') });
  },
  'a callback that answers, and hears a last event': (note) =>
    through({
      invoke: { id: 'c', src: listener(note) },
      entry: raise({ type: 'ping' }),
      exit: sendTo('c', { type: 'bye' }),
      on: { ping: { actions: forwardTo('c') }, echo: { actions: note('echo') } },
    }),
  'a callback that throws': (note) =>
    through({
      invoke: { id: 'c', src: listener(note), onError: { actions: note('error') } },
      on: { go: { actions: sendTo('c', { type: 'boom' }) } },
    }),
  'a callback that throws at its start': (note) =>
    through({ invoke: { src: fromCallback(boom), onError: { target: 'c', actions: note('error') } } }),
  'a callback that makes its parent leave at its start': (note) =>
    through({ invoke: { src: fromCallback(({ sendBack }) => sendBack({ type: 'go' }) ?? note('stopped')) } }),
  'a state that is left as it is entered': (note) => through({ invoke: { src: listener(note) }, always: 'a' }),
  'a promise that is aborted': (note) =>
    through({ invoke: { src: fromPromise(({ signal }) => new Promise(() => (signal.onabort = note('aborted')))) } }),
  'a promise that fails with no handler': () => through({ invoke: { src: fromPromise(async () => boom()) } }),
  'an observable that starts at once': (note) =>
    through({
      invoke: {
        src: fromObservable(() => eager(note, 1, 2)),
        onSnapshot: { actions: ({ event }) => note(event.snapshot.context ?? 'none')() },
      },
    }),
  'an observable of events': (note) =>
    through({
      invoke: { src: fromEventObservable(() => eager(note, { type: 'tick' })) },
      on: { tick: { actions: note('tick') } },
    }),
  'a reducer that is found by its systemId': (note) =>
    through({
      invoke: {
        systemId: 'sum',
        src: fromTransition((sum, { n }) => sum + n, 0),
        onSnapshot: { actions: ({ event }) => note(event.snapshot.context)() },
      },
      after: { 10: { actions: sendTo(({ system }) => system.get('sum'), { type: 'add', n: 2 }) } },
    }),
  'a child machine that reports and finishes': (note) => {
    const states = { x: { entry: sendParent({ type: 'hi' }), after: { 10: 'y' } }, y: { type: 'final' } };
    const src = createMachine({ entry: note('child'), exit: note('child exit'), initial: 'x', states, output: 7 });
    const onDone = { target: 'c', actions: assign({ got: ({ event }) => event.output }) };
    return through({ invoke: { src, onDone }, on: { hi: { actions: note('hi') } } });
  },
  'a child machine whose action throws': (note) => {
    const src = createMachine({ after: { 10: { actions: [boom, note('unreached')] } } });
    return through({ invoke: { src, onError: { target: 'c', actions: note('error') } } });
  },
  'actors that are spawned and stopped': (note) =>
    through(
      {
        entry: [spawnChild('listener', { id: 'one' }), assign({ two: ({ spawn }) => spawn('listener') })],
        exit: [stopChild('one'), stopChild(({ context }) => context.two), assign({ two: undefined })],
      },
      { actors: { listener: listener(note) } },
    ),
  'an action that throws before another, and before an invoke': (note) =>
    through({ entry: [note('first'), boom, note('unreached')], invoke: { src: listener(note) } }),
  'delayed events, one cancelled and two of one id': (note) =>
    through({
      entry: [
        ...[30, 10].map((delay) => raise({ type: 'tick', delay }, { delay, id: 'same' })),
        raise({ type: 'tick', delay: 20 }, { delay: 20, id: 'gone' }),
        cancel('gone'),
      ],
      on: { tick: { actions: ({ event }) => note(event.delay)() } },
    }),
};

async function story(make, start) {
  const [effects, heard] = [[], []];
  const { actor, clock } = await start(make((what) => () => void effects.push(what)));
  actor.on('*', ({ type }) => effects.push(type));
  actor.subscribe({
    next: ({ value }) => heard.push(value),
    error: ({ message }) => heard.push(message),
    complete: () => heard.push(actor.getSnapshot().output),
  });
  for (const _ of [1, 2]) {
    if (actor.getSnapshot().status === 'active') actor.send({ type: 'go' });
    for (const ms of [0, 100]) await clock.advance(ms).then(settle);
  }
  // A workflow's action runs after its snapshot is stored, so subscribers hear of the state in which one throws.
  return { effects, heard: heard.at(-1) === 'Boom' ? 'Boom' : heard, status: actor.getSnapshot().status };
}

test.each(Object.entries(MACHINES))('%s', async (_, make) => {
  const alone = await story(make, (machine, clock = new SimulatedClock()) => ({
    actor: createActor(machine, { clock }).start(),
    clock,
  }));
  const { runtime, clock } = await restartable()();
  const kept = await story(make, async (machine) => ({
    actor: await startWorkflow(runtime, machine, { id: 'w' }),
    clock,
  }));
  expect(kept).toEqual(alone);
});
