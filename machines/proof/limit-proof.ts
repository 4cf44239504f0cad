import type { AnyEventObject } from 'xstate';
import { limitMachine } from '../charts/limit-machine.js';
import { type ChartProof, type Moment, ranIf } from './chart-proof.js';

/** What has happened to a usage limit. */
export interface LimitLedger {
  isHit: boolean;
  /** Whether a probe has been sent, and has neither ended nor met the limit. */
  isProbeOut: boolean;
}

/** Every reading of the time of day. */
export const TIMES: AnyEventObject[] = [false, true].flatMap((isDue) =>
  [false, true].map((hasResetTime) => ({ type: 'time', isDue, hasResetTime })),
);

function isOver({ trigger, event }: Moment<LimitLedger>): boolean {
  return trigger === 'unwanted' || trigger === 'passed' || (event.isDue === true && event.hasResetTime === true);
}

/** What holds for a usage limit, whatever its turns and the time of day do. */
export const limitProof: ChartProof<LimitLedger> = {
  machine: limitMachine,
  starts: [{ ledger: { isHit: false, isProbeOut: false } }],
  events: ({ isHit, isProbeOut }) => [
    ...['hit', 'unwanted', ...(isProbeOut ? ['passed', 'probe.ended'] : [])].map((type) => ({ type })),
    ...(isHit && !isProbeOut ? TIMES : []),
  ],
  record: (was, { trigger, ran }) => ({
    isHit: was.isHit || trigger === 'hit',
    isProbeOut: ran('sendProbe').length > 0 || (was.isProbeOut && trigger !== 'hit' && trigger !== 'probe.ended'),
  }),
  rules: {
    'it ends and lets every turn go exactly at the reset time, at an answer to the probe, or when no turn waits': (
      moment,
    ) => ranIf(moment, 'releaseAll', isOver(moment)) && (moment.snapshot.status === 'done') === isOver(moment),
    'one probe goes out when a pause has passed, and another only if that one ends with no answer': (moment) => {
      const { trigger, event } = moment;
      return ranIf(moment, 'sendProbe', trigger === 'probe.ended' || (event.isDue === true && !event.hasResetTime));
    },
    'a timer runs for as long as turns wait': ({ now, snapshot, hasTimer }) =>
      hasTimer === (now.isHit && snapshot.status === 'active'),
    'the timer starts anew when it has fired, and when a turn meets the limit': ({ trigger, ran }) =>
      (trigger !== 'after' && trigger !== 'hit') || ran('xstate.raise').length === 1,
    'the time of day is read at every timeout, unless a probe is out': (moment) =>
      ranIf(moment, 'readTime', moment.trigger === 'after' && !moment.was.isProbeOut),
    'a turn that has waited too long fails at the next timeout, unless the limit is due by then': (moment) =>
      ranIf(
        moment,
        'failOverdue',
        moment.event.isDue === false || (moment.trigger === 'after' && moment.was.isProbeOut),
      ),
  },
};
