import type { AnyEventObject } from 'xstate';
import { copyMachine } from '../charts/copy-machine.js';
import { type ChartProof, type Reaction, ranIf } from './chart-proof.js';
import { done, failed } from './samples.js';

/** What the store may lack of a conversation. */
export interface CopyLedger {
  /** The most pressing news since the latest copy began, or that this `failed`. */
  lacks: 'nothing' | 'progress' | 'due' | 'failed';
  /** Whether a copy has begun and not ended, whichever step waits for it. */
  isInFlight: boolean;
  isFinishing: boolean;
}

/** Every way in which a step can end. */
export const COPY_STEP_ENDS: AnyEventObject[] = ['copy', 'join'].flatMap((id) => [
  ...done(id, [undefined]),
  ...failed(id, [{ code: 'store', uncertain: false }]),
]);

const NEWS = ['progress', 'due', 'finish'].map((type) => ({ type }));

const hasEnded = ({ trigger }: Reaction): boolean => /^(copy|join) /.test(trigger);

function lacksAfter({ lacks }: CopyLedger, { trigger }: Reaction): CopyLedger['lacks'] {
  if (trigger.endsWith(' error')) return 'failed';
  return trigger === 'due' || (trigger === 'progress' && lacks !== 'due') ? trigger : lacks;
}

/** What holds for the copies of one launch. */
export const copyProof: ChartProof<CopyLedger> = {
  machine: copyMachine,
  starts: [{ ledger: { lacks: 'nothing', isInFlight: false, isFinishing: false } }],
  events: ({ isFinishing }) => [...COPY_STEP_ENDS, { type: 'abandon' }, ...(isFinishing ? [] : NEWS)],
  record: (was, reaction) => ({
    lacks: reaction.started('copy') ? 'nothing' : lacksAfter(was, reaction),
    isInFlight: reaction.started('copy') || (was.isInFlight && !hasEnded(reaction)),
    isFinishing: was.isFinishing || reaction.trigger === 'finish',
  }),
  rules: {
    'one copy runs at a time: when one is due, after a pause in which there was progress, or for the rest at the end': (
      moment,
    ) => {
      const { was, now, trigger, wasRunning } = moment;
      const isFree = trigger !== 'abandon' && (!was.isInFlight || hasEnded(moment));
      const lacks = lacksAfter(was, moment);
      const isLast = lacks !== 'nothing' && (trigger === 'finish' || wasRunning.includes('join'));
      return moment.started('copy') === (isFree && (now.isFinishing ? isLast : lacks === 'due' || trigger === 'after'));
    },
    'a copy in flight is waited for, also when the launch ends': ({ now, running, snapshot }) =>
      snapshot.status === 'done' || running.length === Number(now.isInFlight),
    'progress waits no longer than a pause, and the end of a launch no longer than its deadline': (moment) => {
      const { now, hasTimer, snapshot } = moment;
      const isTimed = now.isFinishing || (now.lacks === 'progress' && !now.isInFlight);
      return snapshot.status === 'done' || hasTimer === isTimed;
    },
    'it ends exactly when it is abandoned, or when the launch ends and its last copy is over or overdue': (moment) => {
      const { now, trigger, snapshot } = moment;
      const isOver = trigger === 'abandon' || (now.isFinishing && (!now.isInFlight || trigger === 'after'));
      return (snapshot.status === 'done') === isOver;
    },
    'a copy that fails or is overdue is reported, unless another follows at once': (moment) =>
      ranIf(moment, 'warn', moment.trigger === 'copy error') &&
      ranIf(moment, 'warnOverdue', moment.was.isFinishing && moment.trigger === 'after'),
  },
};
