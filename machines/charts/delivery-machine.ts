import { assign, setup } from 'xstate';
import { outputIn, step } from './effects.js';

/** Where an order stands. It is `done` if it needs no owner. A session that has `moved` changed hands during the look. */
export type Whereabouts = 'done' | 'held' | 'unheld' | 'moved';

/** What has come of a call so far. */
export type CallProgress = 'answered' | 'pending' | 'ownerless';

/** A new owner may be gone at once, but a `place` that never gives one has to fail. */
export const MOST_PLACEMENTS = 3;

const finds = (what: Whereabouts | CallProgress) => ({ type: 'finds', params: what }) as const;

/** One order on its way through the store to whichever runtime holds its session. */
export const deliveryMachine = setup({
  types: {} as { context: { placements: number } },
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
  },
  guards: {
    finds: ({ event }, what: Whereabouts | CallProgress) => outputIn<string>(event) === what,
    mayPlace: ({ context }) => context.placements < MOST_PLACEMENTS,
  },
  // `patience` is longer than an owner takes over a call under the default timeouts.
  delays: { patience: 45_000 },
}).createMachine({
  id: 'delivery',
  context: { placements: 0 },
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
      },
    },
    placing: {
      description: 'Some other runtime is asked to take the session.',
      invoke: { id: 'place', src: 'place', onDone: 'locating' },
    },
    posting: { description: 'Storing the call.', invoke: { id: 'post', src: 'post', onDone: 'calling' } },
    calling: {
      description: "The owner has the call. Another process's commits send no notice, so its answer is polled for.",
      initial: 'polling',
      after: { patience: 'unanswered' },
      states: {
        polling: {
          description: 'Reading the answer, and whether the owner is still there.',
          invoke: {
            id: 'poll',
            src: 'poll',
            onDone: [
              { guard: finds('answered'), target: '#delivery.delivered' },
              { guard: finds('ownerless'), target: '#delivery.withdrawing' },
              { target: 'pausing' },
            ],
          },
        },
        pausing: { description: 'Between two polls.', invoke: { id: 'pause', src: 'pause', onDone: 'polling' } },
      },
    },
    withdrawing: {
      description: 'The owner is gone. The call is taken back, so that the next owner does not get it twice.',
      invoke: { id: 'withdraw', src: 'withdraw', onDone: 'locating' },
    },
    delivered: { description: 'The order has been carried out.', type: 'final' },
    unplaced: { description: 'No runtime took the session.', type: 'final' },
    unanswered: { description: 'The owner may be frozen, and may yet carry the order out.', type: 'final' },
  },
});
