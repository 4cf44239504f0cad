import { type FocusEvent, focusMachine } from '../charts/focus-machine.js';
import type { ChartProof } from './chart-proof.js';

/** Every way in which the message can change. */
export const DRAFT_CHANGES: FocusEvent[] = (['typed', 'restored'] as const).flatMap((type) =>
  [true, false].map((hasDraft) => ({ type, hasDraft })),
);

/** What has happened in a chat. */
export interface FocusLedger {
  isAsked: boolean;
  hasDraft: boolean;
  /** Whether a quiet spell has ended with no draft since the request appeared. */
  isNoticed: boolean;
}

/** What holds for the keys of a chat. */
export const focusProof: ChartProof<FocusLedger> = {
  machine: focusMachine,
  starts: [{ ledger: { isAsked: false, hasDraft: false, isNoticed: false } }],
  events: ({ isAsked }) => [...DRAFT_CHANGES, { type: isAsked ? 'released' : 'asked' }, { type: 'close' }],
  record(was, { trigger, event }) {
    const isAsked = trigger === 'asked' || (was.isAsked && trigger !== 'released' && trigger !== 'close');
    const isNoticed = isAsked && (was.isNoticed || (trigger === 'after' && !was.hasDraft));
    return { isAsked, isNoticed, hasDraft: event.hasDraft ?? was.hasDraft };
  },
  rules: {
    'a request has the keys exactly from the end of a quiet spell with no draft until it is settled': ({
      now,
      snapshot,
    }) => snapshot.matches('answering') === now.isNoticed,
    'a quiet spell is timed only while a request waits for the keys, and begins anew with each key': ({
      now,
      trigger,
      ran,
      hasTimer,
    }) => {
      const waits = now.isAsked && !now.isNoticed;
      return hasTimer === waits && ran('xstate.raise').length === Number(waits && ['asked', 'typed'].includes(trigger));
    },
    'it ends exactly when the chat does': ({ trigger, snapshot }) =>
      (snapshot.status === 'done') === (trigger === 'close'),
  },
};
