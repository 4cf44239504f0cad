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
    /** Fails the turns that have waited too long, and has `time` sent. */
    readTime: action(),
    /** Lets the turn that has waited longest go, unless a probe is out already. */
    sendProbe: action(),
    releaseAll: action(),
  },
  guards: {
    hasLifted: ({ event }) => event.type === 'time' && event.isDue && event.hasResetTime,
    isDue: ({ event }) => event.type === 'time' && event.isDue,
  },
  delays: { check: LIMIT_CHECK_MS },
}).createMachine({
  id: 'limit',
  initial: 'new',
  on: { unwanted: '.lifted' },
  states: {
    new: { description: 'Its first turn is joining it.', on: { hit: 'reached' } },
    reached: {
      description: 'Every turn waits: for the reset time, or with none for a pause that grows.',
      after: { check: { target: 'reached', reenter: true, actions: 'readTime' } },
      on: {
        hit: { target: 'reached', reenter: true },
        time: [
          { guard: 'hasLifted', target: 'lifted' },
          { guard: 'isDue', target: 'probing' },
        ],
      },
    },
    probing: {
      description: 'One turn finds out whether the limit still holds, and the others wait.',
      entry: 'sendProbe',
      after: { check: { target: 'probing', reenter: true, actions: 'readTime' } },
      on: { passed: 'lifted', hit: 'reached', 'probe.ended': { actions: 'sendProbe' } },
    },
    lifted: { description: 'Every turn goes on.', entry: 'releaseAll', type: 'final' },
  },
});
