import type { AnyEventObject } from 'xstate';
import { type RewindInput, rewindMachine } from '../charts/rewind-machine.js';
import { DEFAULT_TIMEOUTS } from '../contract/timeouts.js';
import type { ChartProof, Moment } from './chart-proof.js';
import { done, failed } from './samples.js';

/** What has been done for a rewind. */
export interface RewindLedger {
  /** The steps that it still needs, in order. */
  owed: string[];
  /** Whether the store may have been told that the files are about to change. */
  isIntended: boolean;
}

const NEEDS: Record<string, string[]> = {
  made: [],
  files: ['intend', 'restore', 'commit'],
  conversation: ['release', 'acquire', 'branch', 'commit'],
  both: ['release', 'acquire', 'branch', 'intend', 'restore', 'commit'],
};

/** A rewind that a caller asks for, and one that a dead owner left. */
export const REWIND_INPUTS: RewindInput[] = [false, true].map((interrupted) => ({
  timeouts: DEFAULT_TIMEOUTS,
  interrupted,
}));

/** Every way in which a step can end. */
export const REWIND_STEP_ENDS: AnyEventObject[] = [
  ...done('plan', Object.keys(NEEDS)),
  ...['release', 'acquire', 'branch', 'intend', 'restore', 'commit', 'undo'].flatMap((id) => done(id, [undefined])),
  ...['plan', 'branch', 'intend', 'restore', 'undo'].flatMap((id) =>
    failed(id, [{ code: 'workspace', uncertain: false }]),
  ),
];

const isFault = (trigger: string): boolean => /^(after|abort|\w+ error)$/.test(trigger);

function owedAfter({ owed, isIntended }: RewindLedger, { trigger, event }: Pick<Moment<never>, 'trigger' | 'event'>) {
  if (trigger === 'plan done') return NEEDS[event.output] as string[];
  if (trigger.endsWith(' done')) return owed.slice(1);
  if (!isFault(trigger)) return owed;
  if (owed[0] === 'commit' || owed[0] === 'undo') return trigger === 'abort' ? owed : [];
  return isIntended ? ['undo'] : [];
}

function endOf({ trigger, was }: Moment<RewindLedger>): string {
  if (was.owed[0] === 'undo') return isFault(trigger) ? 'stuck' : 'undone';
  return was.owed[0] === 'commit' || !isFault(trigger) ? 'rewound' : 'refused';
}

/** What holds for a rewind, wherever it fails or is given up. */
export const rewindProof: ChartProof<RewindLedger> = {
  machine: rewindMachine,
  starts: REWIND_INPUTS.map((input) => ({
    input,
    ledger: { owed: [input.interrupted ? 'undo' : 'plan'], isIntended: input.interrupted },
  })),
  events: () => [...REWIND_STEP_ENDS, { type: 'abort' }],
  record: (was, reaction) => ({
    owed: owedAfter(was, reaction),
    isIntended: was.isIntended || reaction.started('intend'),
  }),
  rules: {
    'the present is recorded first, the agent ends before its conversation is branched, and the files change only once that is done and the store knows':
      ({ trigger, now, running }) => isFault(trigger) || String(running) === (now.owed[0] ?? ''),
    'a fault, a deadline or a close stops it, and undoes it exactly if the files may have changed and the commit has not begun':
      ({ trigger, now, running }) => !isFault(trigger) || String(running) === (now.owed[0] ?? ''),
    'every wait has a deadline, but that for a process': ({ running, hasTimer }) =>
      hasTimer === (running.length > 0 && running[0] !== 'acquire'),
    'it ends when nothing is left to do, and says how': (moment) =>
      (moment.snapshot.status === 'done' ? moment.snapshot.value : undefined) ===
      (moment.now.owed.length === 0 ? endOf(moment) : undefined),
  },
};
