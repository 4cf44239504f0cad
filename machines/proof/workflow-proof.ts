import type { AnyEventObject } from 'xstate';
import { workflowMachine } from '../charts/workflow-machine.js';
import { type ChartProof, type Moment, ranIf } from './chart-proof.js';
import { done, each } from './samples.js';

/** What has happened to a workflow. */
export interface WorkflowLedger {
  /** Whether the user's machine has moved since the last snapshot that has not failed to be stored. */
  isAhead: boolean;
  hasCommitted: boolean;
  hasEnded: boolean;
  isStopped: boolean;
  isHalted: boolean;
  isReleasing: boolean;
}

/** A failure that may pass, and two that will not. */
export const SAVE_FAILURES: AnyEventObject[] = each('xstate.error.actor.save', 'error', [
  { code: 'store', retryable: true },
  { code: 'store', retryable: false },
  { code: 'workflow_owned', retryable: true },
]);

const isWaitedOut = ({ event, was }: Moment<WorkflowLedger>): boolean =>
  event === SAVE_FAILURES[0] && was.hasCommitted && !was.isStopped;

/** What holds for a workflow, whatever its machine, its store and its owner do. */
export const workflowProof: ChartProof<WorkflowLedger> = {
  machine: workflowMachine,
  starts: [
    {
      ledger: {
        ...{ isAhead: true, hasCommitted: false, hasEnded: false },
        ...{ isStopped: false, isHalted: false, isReleasing: false },
      },
    },
  ],
  events: ({ hasEnded }) => [
    ...['changed', hasEnded ? 'stopped' : 'ended', 'lost'].map((type) => ({ type })),
    ...['settle', 'save', 'release'].flatMap((id) => done(id, [undefined])),
    ...SAVE_FAILURES,
  ],
  record: (was, { trigger, started, ran }) => ({
    isAhead: !started('save') && (was.isAhead || ['changed', 'ended', 'save error'].includes(trigger)),
    hasCommitted: was.hasCommitted || trigger === 'save done',
    hasEnded: was.hasEnded || trigger === 'ended',
    isStopped: was.isStopped || trigger === 'stopped',
    isHalted: was.isHalted || ran('halt').length > 0,
    isReleasing: was.isReleasing || started('release'),
  }),
  rules: {
    'effects run exactly when the commit that covers them has worked': (moment) =>
      ranIf(moment, 'runEffects', moment.trigger === 'save done'),
    'a snapshot is taken only while the actors are at rest, and only if one has moved': ({ started, trigger, was }) =>
      !started('save') || (was.isAhead && (trigger === 'settle done' || trigger === 'after')),
    'every change is committed, one commit at a time': ({ now, running, hasTimer }) =>
      running.length + Number(hasTimer) <= 1 && (now.isReleasing || !now.isAhead || running.length > 0 || hasTimer),
    'a commit is given up only for a loss': ({ trigger, running, wasRunning }) =>
      !wasRunning.includes('save') || running.includes('save') || /^(save|lost)/.test(trigger),
    'a failure of the store that may pass is waited out with a warning, except at the start or after a stop': (
      moment,
    ) =>
      ranIf(moment, 'warn', isWaitedOut(moment)) &&
      (moment.hasTimer ? !moment.now.isStopped && moment.trigger !== 'after' : !isWaitedOut(moment)),
    'any other failure, or a loss, halts the machine once': (moment) =>
      ranIf(
        moment,
        'halt',
        moment.trigger === 'lost' ? !moment.was.isReleasing : moment.trigger === 'save error' && !isWaitedOut(moment),
      ),
    'nothing is saved after a halt or a release': ({ now, running }) =>
      !(now.isHalted || now.isReleasing) || running.every((id) => id === 'release'),
    'the claim is released once, as soon as the machine is halted or its end is committed': (moment) => {
      const { was, now, started, running } = moment;
      const isOver = now.isHalted || (now.hasEnded && !now.isAhead && !running.includes('save'));
      return started('release') === (isOver && !was.isReleasing);
    },
    'subscribers hear of the end exactly when the claim is free': (moment) =>
      ranIf(moment, 'announceEnd', moment.trigger === 'release done') &&
      (moment.snapshot.status === 'active') !== (moment.trigger === 'release done'),
  },
};
