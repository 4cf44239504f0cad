import type { AnyActorLogic } from 'xstate';

/** Our actors that run a chart, and have a stored form of their own. */
const CHART_KINDS = ['turn', 'session', 'ask'] as const;

/** One of our actors that runs a chart. */
export type ChartKind = (typeof CHART_KINDS)[number];

/** Our actors that are a single promise, by the function that makes each. They are stored as XState stores any promise. */
export const STEP_KINDS = {
  fromWorktree: 'worktree',
  fromExec: 'exec',
  fromCommit: 'commit',
  fromRewind: 'rewind',
  fromFork: 'fork',
} as const;

/** What our actor logic says of itself. `transitionTests` reads it to put a stub in the actor's place. */
interface Mark {
  kind: ChartKind | (typeof STEP_KINDS)[keyof typeof STEP_KINDS];
  /** The schema of its answer. */
  output?: unknown;
}

/** Marks logic as ours. */
export function marked<Logic extends object>(logic: Logic, kind: Mark['kind'], output?: unknown): Logic {
  return Object.assign(logic, { reins: { kind, output } satisfies Mark });
}

/** Which of our charts a logic runs, if any. */
export function chartKindOf(logic: AnyActorLogic): ChartKind | undefined {
  const { reins } = logic as { reins?: Mark };
  return CHART_KINDS.find((kind) => kind === reins?.kind);
}
