import type { AnyEventObject } from 'xstate';
import { type WaitInput, waitMachine } from '../charts/wait-machine.js';
import { type ChartProof, type Reaction, ranIf } from './chart-proof.js';
import { done, failed } from './samples.js';

/** What has happened in a wait. */
export interface WaitLedger {
  isBrief: boolean;
  /** Whether the files have been recorded at its start. */
  isPaused: boolean;
  isResuming: boolean;
}

/** A wait that may be brief, and one that is recorded at once. */
export const WAIT_INPUTS: WaitInput[] = [true, false].map((mayBeBrief) => ({ mayBeBrief, deadlineMs: 1 }));

/** Every way in which a step can end. */
export const WAIT_STEP_ENDS: AnyEventObject[] = ['pause', 'resume'].flatMap((id) => [
  ...done(id, [undefined]),
  ...failed(id, [{ code: 'workspace', uncertain: false }]),
]);

const hasFailed = ({ trigger, wasRunning }: Reaction): boolean =>
  trigger.endsWith(' error') || (trigger === 'after' && wasRunning.length > 0);

function dueStep({ isBrief, isPaused, isResuming }: WaitLedger): string {
  if (isResuming) return 'resume';
  return isBrief || isPaused ? '' : 'pause';
}

/** What holds for a wait, however it ends. */
export const waitProof: ChartProof<WaitLedger> = {
  machine: waitMachine,
  starts: WAIT_INPUTS.map((input) => ({
    input,
    ledger: { isBrief: input.mayBeBrief, isPaused: false, isResuming: false },
  })),
  events: () => [{ type: 'resume' }, { type: 'stop' }, ...WAIT_STEP_ENDS],
  record: (was, { trigger }) => ({
    isBrief: was.isBrief && trigger !== 'after',
    isPaused: was.isPaused || trigger === 'pause done',
    isResuming: was.isResuming || (was.isPaused && trigger === 'resume'),
  }),
  rules: {
    'the files are recorded once the wait is not brief, and again before the agent goes on': ({
      now,
      running,
      snapshot,
    }) => snapshot.status === 'done' || running.join() === dueStep(now),
    'only the person is waited for without a deadline': ({ now, hasTimer, snapshot }) =>
      snapshot.status === 'done' || hasTimer === (now.isResuming || !now.isPaused),
    'it ends exactly when the agent stops or may go on, or a checkpoint fails': (moment) => {
      const { was, trigger, snapshot } = moment;
      const mayGoOn = trigger === 'resume done' || (trigger === 'resume' && !was.isPaused);
      return (snapshot.status === 'done') === (trigger === 'stop' || mayGoOn || hasFailed(moment));
    },
    "changes that may be anyone's are marked: after a failed checkpoint, and if the agent stops in the wait": (
      moment,
    ) =>
      ranIf(moment, 'giveUp', hasFailed(moment)) &&
      ranIf(moment, 'noteOtherWork', moment.was.isPaused && moment.trigger === 'stop'),
  },
};
