import { setup } from 'xstate';
import { action } from './effects.js';

/** What `limitMachine` reacts to. */
export type LimitEvent =
  /** The time of day has been read. It `isDue` if the reset time, or else the pause before a probe, has passed. */
  | { type: 'time'; isDue: boolean; hasResetTime: boolean }
  /** A turn has met the limit. */
  | { type: 'hit' }
  /** The model has answered the probe. */
  | { type: 'passed' }
  /** The probe has ended with no answer either way. */
  | { type: 'probe.ended' }
  | { type: 'unwanted' };

/** Timers stand still while a computer sleeps, so the time of day is read this often. */
export const LIMIT_CHECK_MS = 10_000;

/** One login's usage limit, for as long as turns wait for it. They hold no process meanwhile. */
export const limitMachine = setup({
  types: {} as { events: LimitEvent },
  actions: {
    /** Has `time` sent. */
    readTime: action(),
    /** Fails the turns that still wait, and have waited too long. */
    failOverdue: action(),
    /** Lets the turn that has waited longest go. */
    sendProbe: action(),
    releaseAll: action(),
  },
  guards: {
    hasLifted: ({ event }) => event.type === 'time' && event.isDue && event.hasResetTime,
    isDue: ({ event }) => event.type === 'time' && event.isDue,
  },
  // `due` is shorter if the limit is due sooner.
  delays: { check: LIMIT_CHECK_MS, due: LIMIT_CHECK_MS },
}).createMachine({
  id: 'limit',
  initial: 'new',
  on: { unwanted: '.lifted' },
  states: {
    new: { description: 'Its first turn is joining it.', on: { hit: 'reached' } },
    reached: {
      description: 'Every turn waits: for the reset time, or with none for a pause that grows.',
      after: { due: { target: 'reached', reenter: true, actions: 'readTime' } },
      on: {
        hit: { target: 'reached', reenter: true },
        time: [
          { guard: 'hasLifted', target: 'lifted' },
          { guard: 'isDue', target: 'probing', actions: 'sendProbe' },
          // After a long sleep the limit may have lifted too, so a turn is given up only if it would still have to wait.
          { actions: 'failOverdue' },
        ],
      },
    },
    probing: {
      description: 'One turn finds out whether the limit still holds, and the others wait.',
      after: { check: { target: 'probing', reenter: true, actions: 'failOverdue' } },
      on: { passed: 'lifted', hit: 'reached', 'probe.ended': { actions: 'sendProbe' } },
    },
    lifted: { description: 'Every turn goes on.', entry: 'releaseAll', type: 'final' },
  },
});
