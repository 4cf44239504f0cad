import type { ErrorCode } from '../contract/errors.js';
import { failures, IDS, type Sample } from './agent-samples.js';

/** How one of our actors can end that only does one thing. */
interface StepSamples {
  results: Sample[];
  failures: Sample[];
}

const COMMIT = '0123456789abcdef0123456789abcdef01234567';
const PATHS = { path: '/sample', cwd: '/sample', sourceCwd: '/sample-source' };
const REWIND = { id: 'sample-rewind', to: IDS.turnId, files: true, conversation: true, restoredTurns: [] };

const OF_ANY: ErrorCode[] = ['workspace', 'timeout', 'invalid_options', 'unsupported', 'store', 'runtime_closed'];
const OF_A_SESSION: ErrorCode[] = ['not_found', 'session_owned', 'turn_in_progress', 'resume_failed'];

const step = (outputs: Record<string, object>, codes: ErrorCode[]): StepSamples => ({
  results: Object.entries(outputs).map(([label, output]) => ({ label, payload: { output } })),
  failures: failures([...OF_ANY, ...codes], {}),
});

const exited = (exitCode: number): object => ({ exitCode, output: 'sample output', truncated: false });
const rewound = (paths: string[]): object => ({ ...REWIND, paths, rewoundTurns: [IDS.turnId] });

/** The samples of `fromWorktree`, `fromExec`, `fromCommit`, `fromRewind` and `fromFork`. */
export const STEPS = {
  worktree: step({ '': { id: 'sample-worktree', ...PATHS, branch: 'sample-branch', base: COMMIT } }, [
    'setup_failed',
    'conflict',
  ]),
  exec: step({ 'exit code 0': exited(0), 'exit code 1': exited(1) }, ['not_found', 'launch_failed']),
  commit: step({ created: { commit: COMMIT, created: true }, unchanged: { commit: COMMIT, created: false } }, [
    'not_found',
  ]),
  rewind: step({ 'a file': rewound(['a.txt']), 'no file': rewound([]) }, [
    ...OF_A_SESSION,
    'unsaved_work',
    'history_unavailable',
  ]),
  fork: step({ '': { sessionId: 'sample-fork' } }, OF_A_SESSION),
};

/** The kind of such an actor. */
export type StepKind = keyof typeof STEPS;

/** Whether one of our actors only does one thing, and so has neither states nor requests. */
export function isStep(kind: string): kind is StepKind {
  return kind in STEPS;
}
