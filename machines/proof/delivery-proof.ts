import type { AnyEventObject } from 'xstate';
import { deliveryMachine, MOST_PLACEMENTS } from '../charts/delivery-machine.js';
import type { ChartProof, Reaction } from './chart-proof.js';
import { done, failed } from './samples.js';

/** What has been done for an order. */
export interface DeliveryLedger {
  /** How often the session has been placed since it last had an owner. */
  placements: number;
  /** Whether a call is in the store, and an owner may be doing it. */
  isPosted: boolean;
  /** How the order has ended, once that is known. */
  end?: string;
}

/** Every way in which a step can end. */
export const DELIVERY_STEP_ENDS: AnyEventObject[] = [
  ...done('locate', ['done', 'held', 'unheld', 'moved']),
  ...done('poll', ['answered', 'pending', 'ownerless']),
  ...['place', 'post', 'pause', 'withdraw'].flatMap((id) => done(id, [undefined])),
  ...['locate', 'place', 'post', 'poll'].flatMap((id) => failed(id, [{ code: 'store', uncertain: false }])),
];

function endOf(was: DeliveryLedger, { trigger, event }: Reaction): string | undefined {
  if (trigger.endsWith(' error')) return 'failed';
  if (event.output === 'done' || event.output === 'answered') return 'delivered';
  if (event.output === 'unheld' && was.placements === MOST_PLACEMENTS) return 'unplaced';
  return trigger === 'after' ? 'unanswered' : undefined;
}

/** What holds for an order, however often its session changes hands. */
export const deliveryProof: ChartProof<DeliveryLedger> = {
  machine: deliveryMachine,
  starts: [{ ledger: { placements: 0, isPosted: false } }],
  events: () => DELIVERY_STEP_ENDS,
  record(was, reaction) {
    const { trigger, event, started, wasRunning } = reaction;
    return {
      placements: event.output === 'held' ? 0 : was.placements + Number(started('place')),
      isPosted: trigger === 'post done' || (was.isPosted && !wasRunning.includes('withdraw')),
      end: was.end ?? endOf(was, reaction),
    };
  },
  rules: {
    'the session is looked for at the start, and whenever it may have changed hands': ({
      trigger,
      event,
      started,
      now,
    }) =>
      started('locate') ===
      (!now.end && (['xstate.init', 'place done', 'withdraw done'].includes(trigger) || event.output === 'moved')),
    'a session that nobody holds is placed, at most three times in a row': ({ was, event, started }) =>
      started('place') === (event.output === 'unheld' && was.placements < MOST_PLACEMENTS),
    'a call is posted to each owner that is found, and taken back when it is over or that owner is gone': ({
      event,
      started,
      was,
      now,
    }) =>
      started('post') === (event.output === 'held') &&
      started('withdraw') === (now.isPosted && (event.output === 'ownerless' || was.end !== now.end)),
    'a posted call is polled for at once, and again after each pause': ({ trigger, event, started }) =>
      started('poll') === (trigger === 'post done' || trigger === 'pause done') &&
      started('pause') === (event.output === 'pending'),
    'the end of a call is remembered while the call is deleted': ({ now, snapshot }) =>
      !now.isPosted || snapshot.context.end === (now.end ?? null),
    'a posted call has a deadline, and so has its withdrawal': ({ now, snapshot, hasTimer }) =>
      snapshot.status === 'done' || hasTimer === now.isPosted,
    'it ends exactly when the order is carried out, fails, cannot be placed or is not answered in time, and says which':
      ({ snapshot, now }) =>
        (snapshot.status === 'done' ? snapshot.value : undefined) === (now.isPosted ? undefined : now.end),
  },
};
