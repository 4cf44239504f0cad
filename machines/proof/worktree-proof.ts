import type { AnyEventObject } from 'xstate';
import { type WorktreeOutput, worktreeMachine } from '../charts/worktree-machine.js';
import { DEFAULT_TIMEOUTS } from '../contract/timeouts.js';
import type { ChartProof, Reaction } from './chart-proof.js';
import { done, failed } from './samples.js';

/** How far the making of a worktree has got. */
export interface WorktreeLedger {
  /** How many of its steps have succeeded. */
  made: number;
  failure: WorktreeOutput['failure'];
  /** How many steps of the rollback are over, in time or not. */
  undone: number;
}

const MAKING = ['claim', 'add', 'copy', 'checkOut', 'setUp', 'keep'];
const PHASES = ['claiming', 'adding', 'copying', 'checkingOut', 'settingUp', 'keeping'];
const UNDOING = ['stop', 'undo'];

const timeouts = { ...DEFAULT_TIMEOUTS, setup: 1 };

/** Every way in which a step can end. */
export const WORKTREE_STEP_ENDS: AnyEventObject[] = [
  ...done('claim', [false, true]),
  ...[...MAKING.slice(1), ...UNDOING].flatMap((id) => done(id, [undefined])),
  ...MAKING.flatMap((id) => failed(id, [{ code: 'workspace', uncertain: false }])),
];

function record(was: WorktreeLedger, { trigger, event }: Reaction): WorktreeLedger {
  if (trigger === 'xstate.init') return was;
  if (was.failure) return { ...was, undone: was.undone + Number(trigger !== 'abort') };
  if (trigger === 'claim done' && event.output) return { ...was, made: MAKING.length };
  if (trigger.endsWith(' done')) return { ...was, made: was.made + 1 };
  return { ...was, failure: trigger === 'abort' ? 'aborted' : trigger === 'after' ? 'timeout' : 'error' };
}

const dueStep = ({ made, failure, undone }: WorktreeLedger): string | undefined =>
  failure ? UNDOING[undone] : MAKING[made];

/** What holds for the making of a worktree, wherever it fails, hangs or is given up. */
export const worktreeProof: ChartProof<WorktreeLedger> = {
  machine: worktreeMachine,
  starts: [{ input: { timeouts }, ledger: { made: 0, failure: null, undone: 0 } }],
  events: () => [{ type: 'abort' }, ...WORKTREE_STEP_ENDS],
  record,
  rules: {
    'its steps run one at a time and in order, and after a failure its processes end before it is removed': ({
      now,
      running,
    }) => running.join() === (dueStep(now) ?? ''),
    "every step has a deadline, by its caller's timeouts": ({ running, hasTimer, snapshot }) =>
      hasTimer === running.length > 0 && snapshot.context.timeouts.setup === timeouts.setup,
    'it ends exactly when it is ready or rolled back, and says where and how it failed': ({ now, snapshot }) =>
      dueStep(now)
        ? snapshot.status === 'active'
        : snapshot.value === (now.failure ? 'failed' : 'made') &&
          snapshot.output?.failure === now.failure &&
          (!now.failure || snapshot.output.phase === PHASES[now.made]),
  },
};
