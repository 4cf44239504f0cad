import { z } from 'zod';
import { type Adapter, ReinsError, totalUsage, type Usage } from '../../../machines/contract/index.js';
import type { StoredTurn } from '../../../store/store.js';
import { onAbort } from '../../core/async/on-abort.js';
import { isolate } from '../../core/events/isolate.js';
import { callback, parse } from '../../core/options/parse.js';
import type { Prompt } from '../../core/options/prompt.js';
import { signal } from '../../core/options/session-options.js';
import { type PreparedTurn, prepareTurn, type TurnOptions, turnOptions } from '../../core/options/turn-options.js';
import { completed, type Outcome, type Turn } from '../turn.js';
import { continueInterrupted } from './continue-interrupted.js';
import { NO_TALLY, type Tally } from './interrupted-work.js';
import type { RunSession } from './run-session.js';

/** The options that only `run` has, on a runtime or on a session. */
export interface ResultOptions {
  /**
   * What happens if the turn was interrupted, as by a restart. With `continue`, the agent takes it up in the same
   * conversation, and a parked request goes to `onRequest` again. Default: `fail`, with the error `interrupted`.
   */
  onInterrupted?: 'fail' | 'continue' | undefined;
  /**
   * What happens if a turn or a session has this id already, but another prompt or other options. With `attach`, it
   * goes on as it was stored. Default: `fail`, with the error `conflict`.
   */
  onConflict?: 'fail' | 'attach' | undefined;
  /** Gets the turn, to watch or steer, and then each turn that continues it. `usedBefore` is the usage of the earlier ones. */
  onTurn?: ((turn: Turn, usedBefore: Usage) => void) | undefined;
  /**
   * A signal that gives up the call without cancelling its work. The session closes, and a later call with the same
   * `id` can continue.
   */
  suspend?: AbortSignal | undefined;
}

/** The outcome of a completed `run`, and where to find it again. */
export interface RunResult<Output = unknown> extends Outcome<Output> {
  output: Output;
  /** The session that the turn ran in. */
  sessionId: string;
  /** The turn's id. */
  turnId: string;
  /** The folder that the agent worked in, which may be in a worktree. */
  cwd: string;
}

/** Checks `ResultOptions`. */
export const resultOptions = z
  .object({
    onInterrupted: z.enum(['fail', 'continue']),
    onConflict: z.enum(['fail', 'attach']),
    onTurn: callback<ResultOptions['onTurn']>(),
    suspend: signal,
  })
  .partial();

/** Checks the options of a session's `run`. */
const sessionRunOptions = turnOptions.extend(resultOptions.shape);

/** A session's `run`. */
export function runInSession<Output>(
  session: RunSession,
  adapter: Adapter,
  prompt: Prompt,
  options: TurnOptions<Output> & ResultOptions,
): Promise<RunResult<Output>> {
  const { onInterrupted, onConflict, onTurn, suspend, ...rest } = parse(sessionRunOptions, options, 'run options');
  const attach = async (prepared: PreparedTurn): Promise<PreparedTurn> =>
    onConflict === 'attach' && prepared.id
      ? attachedTo(await session.services.store.turn(session.id, prepared.id), prepared)
      : prepared;
  return runTurn(session, prepareTurn(adapter, prompt, rest).then(attach), { onInterrupted, onTurn, suspend });
}

/** Sends a turn, and gives its result. */
export async function runTurn<Output>(
  session: RunSession,
  given: Promise<PreparedTurn>,
  { onInterrupted, onTurn, suspend }: ResultOptions,
): Promise<RunResult<Output>> {
  const tell = (turn: Turn, earlier: Tally): void => {
    session.attend?.(turn);
    isolate(() => onTurn?.(turn, { ...earlier.usage }));
  };
  const stopListening = onAbort(suspend, () => session.suspend());
  if (suspend?.aborted) session.suspend();
  try {
    const preparing = onInterrupted === 'continue' ? given.then(awaited) : given;
    const first = await session.send<Output>(preparing);
    tell(first, NO_TALLY);
    const { turn, earlier } =
      onInterrupted === 'continue'
        ? await continueInterrupted(session, first, await preparing, tell)
        : { turn: first, earlier: NO_TALLY };
    const { cwd } = await session.settings();
    return await resultOf(turn.outcome(), { sessionId: session.id, turnId: turn.id }, cwd, earlier);
  } finally {
    stopListening();
  }
}

/** Without an id, no later call could find the turn. */
function awaited(prepared: PreparedTurn): PreparedTurn {
  return prepared.id === undefined ? prepared : { ...prepared, input: { ...prepared.input, awaited: true } };
}

/** A turn as an earlier call has stored it, if there was one, with this call's means of parsing and stopping it. */
export function attachedTo(stored: StoredTurn | undefined, prepared: PreparedTurn): PreparedTurn {
  return stored ? { ...prepared, input: stored.input } : prepared;
}

/** The result of a turn that completes. Any other's error is thrown, with the ids and the usage. */
export async function resultOf<Output>(
  ending: Promise<Outcome<Output>>,
  ids: { sessionId: string; turnId: string },
  cwd: string,
  earlier: Tally,
): Promise<RunResult<Output>> {
  let usage = { ...earlier.usage };
  try {
    const outcome = await ending;
    usage = totalUsage([usage, outcome.usage]);
    return {
      ...completed(outcome),
      ...ids,
      cwd,
      usage,
      denied: [...earlier.denied, ...outcome.denied],
    } as RunResult<Output>;
  } catch (error) {
    throw error instanceof ReinsError ? error.with({ ...ids, usage }) : error;
  }
}
