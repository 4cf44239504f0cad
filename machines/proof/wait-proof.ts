import type { AnyEventObject } from 'xstate';
import { type WaitInput, waitMachine } from '../charts/wait-machine.js';
import { type ChartProof, type Reaction, ranIf } from './chart-proof.js';
import { done, failed } from './samples.js';

/** What has happened in a wait. */
export interface WaitLedger {
  /** Whether the files have been recorded at its start. */
  isPaused: boolean;
  isResuming: boolean;
  /** Whether a request still needs a person. */
  isAsked: boolean;
}

/** A wait before a prompt, and one in the agent's work. */
export const WAIT_INPUTS: WaitInput[] = [true, false].map((isUnprompted) => ({ isUnprompted, deadlineMs: 1 }));

/** Each kind of answer, and every way in which a step can end. */
export const WAIT_SAMPLES: AnyEventObject[] = [
  ...[true, false].map((isLast) => ({ type: 'resume', isLast })),
  ...['pause', 'resume'].flatMap((id) => [
    ...done(id, [undefined]),
    ...failed(id, [{ code: 'workspace', uncertain: false }]),
  ]),
];

const hasFailed = ({ trigger, wasRunning }: Reaction): boolean =>
  trigger.endsWith(' error') || (trigger === 'after' && wasRunning.length > 0);

function dueStep({ isPaused, isResuming }: WaitLedger): string {
  if (isResuming) return 'resume';
  return isPaused ? '' : 'pause';
}

/** What holds for a wait, however it ends. */
export const waitProof: ChartProof<WaitLedger> = {
  machine: waitMachine,
  starts: WAIT_INPUTS.map((input) => ({
    input,
    ledger: { isPaused: input.isUnprompted, isResuming: false, isAsked: true },
  })),
  events: () => [{ type: 'ask' }, { type: 'tools.ended' }, { type: 'stop' }, ...WAIT_SAMPLES],
  record: (was, { trigger, event }) => ({
    isPaused: was.isPaused || trigger === 'pause done',
    isResuming: was.isResuming
      ? trigger !== 'resume done'
      : was.isPaused && ['resume', 'tools.ended'].includes(trigger),
    isAsked: trigger === 'resume' ? !event.isLast : was.isAsked || trigger === 'ask',
  }),
  rules: {
    'the files are recorded at its start, before the agent goes on, and when other tools have ended': ({
      now,
      running,
      snapshot,
    }) => snapshot.status === 'done' || running.join() === dueStep(now),
    'the checkpoint that lets the agent go on begins after the latest answer': ({ was, trigger, started }) =>
      !was.isPaused || trigger !== 'resume' || started('resume'),
    'a further answer does not put off the deadline of an earlier one': ({ was, ran }) =>
      !was.isResuming || ran('xstate.raise').length === 0,
    'only the person is waited for without a deadline': ({ now, hasTimer, snapshot }) =>
      snapshot.status === 'done' || hasTimer === (now.isResuming || !now.isPaused),
    'it ends exactly when the agent stops or may go on with nobody asked, or a checkpoint fails': (moment) => {
      const { was, now, trigger, snapshot } = moment;
      const mayGoOn = trigger === 'resume done' || (trigger === 'resume' && !was.isPaused);
      return (snapshot.status === 'done') === (trigger === 'stop' || (mayGoOn && !now.isAsked) || hasFailed(moment));
    },
    'it begins, or goes on, from the latest checkpoint if the agent has done nothing since, and then looks at the other tools':
      (moment) => {
        const { now, trigger } = moment;
        const isRecorded = trigger === 'resume done' ? now.isAsked : trigger === 'xstate.init' && now.isPaused;
        return (
          ranIf(moment, 'endUnusedSpan', isRecorded) &&
          ranIf(moment, 'watchTools', isRecorded || trigger === 'pause done')
        );
      },
    "changes that may be anyone's are marked: after a failed checkpoint, and if the agent stops in the wait": (
      moment,
    ) =>
      ranIf(moment, 'giveUp', hasFailed(moment)) &&
      ranIf(moment, 'noteOtherWork', moment.was.isPaused && moment.trigger === 'stop'),
  },
};
