import { assign, setup } from 'xstate';
import { DEFAULT_TIMEOUTS } from '../contract/timeouts.js';
import { outputIn, step } from './effects.js';

/** Where an order stands. It is `done` if it needs no owner. A session that has `moved` changed hands during the look. */
export type Whereabouts = 'done' | 'held' | 'unheld' | 'moved';

/** What has come of a call so far. */
export type CallProgress = 'answered' | 'pending' | 'ownerless';

/** A new owner may be gone at once, but a `place` that never gives one has to fail. */
export const MOST_PLACEMENTS = 3;

/** Longer than an owner takes over a call under the default timeouts. */
export const DELIVERY_PATIENCE_MS = 45_000;

/** How a call that was posted can end its delivery. */
type CallEnd = 'delivered' | 'failed' | 'unanswered';

const clear = (end: CallEnd) => ({ target: '#delivery.clearing', actions: { type: 'endAs', params: end } }) as const;
const ends = [
  { guard: { type: 'endsAs', params: 'delivered' }, target: 'delivered' },
  { guard: { type: 'endsAs', params: 'failed' }, target: 'failed' },
  { target: 'unanswered' },
] as const;
const finds = (what: Whereabouts | CallProgress) => ({ type: 'finds', params: what }) as const;

/** One order on its way through the store to whichever runtime holds its session. */
export const deliveryMachine = setup({
  types: {} as { context: { placements: number; end: CallEnd | null } },
  actors: {
    locate: step<undefined, Whereabouts>(),
    place: step(),
    post: step(),
    poll: step<undefined, CallProgress>(),
    pause: step(),
    withdraw: step(),
  },
  actions: {
    countPlacement: assign({ placements: ({ context }) => context.placements + 1 }),
    forgetPlacements: assign({ placements: 0 }),
    endAs: assign((_, end: CallEnd) => ({ end })),
  },
  guards: {
    finds: ({ event }, what: Whereabouts | CallProgress) => outputIn<string>(event) === what,
    endsAs: ({ context }, end: CallEnd) => context.end === end,
    mayPlace: ({ context }) => context.placements < MOST_PLACEMENTS,
  },
  delays: { patience: DELIVERY_PATIENCE_MS, store: DEFAULT_TIMEOUTS.store },
}).createMachine({
  id: 'delivery',
  context: { placements: 0, end: null },
  initial: 'locating',
  states: {
    locating: {
      description: 'Reading who holds the session, and doing what needs no owner.',
      invoke: {
        id: 'locate',
        src: 'locate',
        onDone: [
          { guard: finds('done'), target: 'delivered' },
          { guard: finds('held'), target: 'posting', actions: 'forgetPlacements' },
          { guard: finds('moved'), target: 'locating', reenter: true },
          { guard: 'mayPlace', target: 'placing', actions: 'countPlacement' },
          { target: 'unplaced' },
        ],
        onError: 'failed',
      },
    },
    placing: {
      description: 'Some other runtime is asked to take the session.',
      invoke: { id: 'place', src: 'place', onDone: 'locating', onError: 'failed' },
    },
    posting: {
      description: 'Storing the call.',
      invoke: { id: 'post', src: 'post', onDone: 'calling', onError: 'failed' },
    },
    calling: {
      description: "The owner has the call. Another process's commits send no notice, so its answer is polled for.",
      initial: 'polling',
      after: { patience: clear('unanswered') },
      states: {
        polling: {
          description: 'Reading the answer, and whether the owner is still there.',
          invoke: {
            id: 'poll',
            src: 'poll',
            onDone: [
              { guard: finds('answered'), ...clear('delivered') },
              { guard: finds('ownerless'), target: '#delivery.withdrawing' },
              { target: 'pausing' },
            ],
            onError: clear('failed'),
          },
        },
        pausing: { description: 'Between two polls.', invoke: { id: 'pause', src: 'pause', onDone: 'polling' } },
      },
    },
    withdrawing: {
      description: 'The owner is gone. The call is taken back, so that the next owner does not get it twice.',
      invoke: { id: 'withdraw', src: 'withdraw', onDone: 'locating' },
      after: { patience: 'unanswered' },
    },
    clearing: {
      description: 'The call is over, and is deleted. A store that is slow to do so does not hold up the caller.',
      invoke: { id: 'withdraw', src: 'withdraw', onDone: ends },
      after: { store: ends },
    },
    failed: { description: 'The order was refused, or the store failed.', type: 'final' },
    delivered: { description: 'The order has been carried out.', type: 'final' },
    unplaced: { description: 'No runtime took the session.', type: 'final' },
    unanswered: { description: 'The owner may be frozen, and may yet carry the order out.', type: 'final' },
  },
});
