import type { AnyEventObject } from 'xstate';
import { type AskEnding, askMachine } from '../charts/ask-machine.js';
import { type ChartProof, type Moment, ranIf } from './chart-proof.js';
import { each } from './samples.js';

/** What has happened to an ask. */
export interface AskLedger {
  isWithdrawing: boolean;
  isClosing: boolean;
}

/** A close, with and without an id for the ask. */
export const CLOSES: AnyEventObject[] = each('close', 'isAnonymous', [false, true]);

const WITHDRAWAL_ENDS = ['withdrawn', 'overtaken', 'failed'];

function endingOf({ trigger, event, was }: Moment<AskLedger>): AskEnding | undefined {
  if (trigger === 'failed' || trigger === 'settled') return trigger;
  if (trigger === 'abandon') return 'closed';
  if (trigger === 'withdrawn') return was.isClosing ? 'closed' : trigger;
  if (was.isWithdrawing || was.isClosing) return undefined;
  if (trigger === 'suspend') return 'suspended';
  return trigger === 'close' && !event.isAnonymous ? 'closed' : undefined;
}

/** What holds for an ask, whatever its caller, its runtime and other processes do. */
export const askProof: ChartProof<AskLedger> = {
  machine: askMachine,
  starts: [{ ledger: { isWithdrawing: false, isClosing: false } }],
  events: ({ isWithdrawing }) => [
    ...['settled', 'abort', 'suspend', 'abandon', ...(isWithdrawing ? WITHDRAWAL_ENDS : [])].map((type) => ({ type })),
    ...CLOSES,
  ],
  record: (was, { trigger, ran }) => ({
    isWithdrawing: ran('withdraw').length > 0 || (was.isWithdrawing && !WITHDRAWAL_ENDS.includes(trigger)),
    isClosing: was.isClosing || trigger === 'close',
  }),
  rules: {
    'it is withdrawn, one try at a time, if its signal aborts or if it has no id and its runtime closes': (moment) =>
      ranIf(
        moment,
        'withdraw',
        !moment.was.isWithdrawing &&
          !moment.was.isClosing &&
          (moment.trigger === 'abort' || moment.event.isAnonymous === true),
      ),
    'a response that has beaten a withdrawal is read at once': (moment) =>
      ranIf(moment, 'poll', moment.trigger === 'overtaken'),
    'its caller learns once why the wait is over, and of a withdrawal only if the store confirms it': (moment) =>
      moment.ran('end').join() === (endingOf(moment) ?? '') &&
      (moment.snapshot.status === 'done') === (endingOf(moment) !== undefined),
  },
};
