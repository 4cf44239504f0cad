import { type AnyEventObject, getNextTransitions } from 'xstate';
import { type WorktreeOutput, worktreeMachine } from '../charts/worktree-machine.js';
import { DEFAULT_TIMEOUTS } from '../contract/timeouts.js';
import { delayOf } from '../graph/steps.js';
import type { ChartProof, Reaction } from './chart-proof.js';
import { done, failed } from './samples.js';

/** How far the making of a worktree has got. */
export interface WorktreeLedger {
  /** The step of the sweep for abandoned worktrees that is due, until that sweep is over. */
  sweep: 'list' | 'clear' | null;
  /** Whether its id was busy, and the pause after that has not ended. */
  isPausing: boolean;
  /** How many of its own steps have succeeded. */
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
  ...['list', 'clear'].flatMap((id) => done(id, [false, true])),
  ...done('claim', ['taken', 'ready', 'busy']),
  ...[...MAKING.slice(1), ...UNDOING].flatMap((id) => done(id, [undefined])),
  ...['list', ...MAKING].flatMap((id) => failed(id, [{ code: 'workspace', uncertain: false }])),
];

function record(was: WorktreeLedger, { trigger, event }: Reaction): WorktreeLedger {
  if (trigger === 'xstate.init') return was;
  if (was.failure) return { ...was, undone: was.undone + Number(trigger !== 'abort') };
  if (was.sweep && (trigger === 'after' || trigger.endsWith(' done')))
    return { ...was, sweep: event.output ? 'clear' : null };
  if (event.output === 'busy' || delayOf(event) === 'pause') return { ...was, isPausing: event.output === 'busy' };
  if (event.output === 'ready') return { ...was, made: MAKING.length };
  if (trigger.endsWith(' done')) return { ...was, made: was.made + 1 };
  return { ...was, failure: trigger === 'abort' ? 'aborted' : trigger === 'after' ? 'timeout' : 'error' };
}

const dueStep = ({ sweep, made, failure, undone }: WorktreeLedger): string | undefined =>
  failure ? UNDOING[undone] : (sweep ?? MAKING[made]);
const isPausing = (ledger: WorktreeLedger): boolean => ledger.isPausing && !ledger.failure;
const delaysIn = ({ snapshot }: Reaction): unknown[] =>
  getNextTransitions(snapshot).map(({ eventType: type }) => delayOf({ type }));

/** What holds for the making of a worktree, wherever it fails, hangs or is given up. */
export const worktreeProof: ChartProof<WorktreeLedger> = {
  machine: worktreeMachine,
  starts: [{ input: { timeouts }, ledger: { sweep: 'list', isPausing: false, made: 0, failure: null, undone: 0 } }],
  events: () => [{ type: 'abort' }, ...WORKTREE_STEP_ENDS],
  record,
  rules: {
    'its steps run one at a time and in order, and after a failure its processes end before it is removed': ({
      now,
      running,
    }) => running.join() === (isPausing(now) ? '' : (dueStep(now) ?? '')),
    'a busy id is claimed again after each pause, until a deadline': (moment) =>
      delaysIn(moment).includes('pause') === isPausing(moment.now) &&
      (!isPausing(moment.now) || delaysIn(moment).includes('worktree')),
    "every step has a deadline, by its caller's timeouts": ({ now, running, hasTimer, snapshot }) =>
      hasTimer === (running.length > 0 || isPausing(now)) && snapshot.context.timeouts.setup === timeouts.setup,
    'it ends exactly when it is ready or rolled back, and says where and how it failed': ({ now, snapshot }) =>
      dueStep(now)
        ? snapshot.status === 'active'
        : snapshot.value === (now.failure ? 'failed' : 'made') &&
          snapshot.output?.failure === now.failure &&
          (!now.failure || snapshot.output.phase === PHASES[now.made]),
  },
};
