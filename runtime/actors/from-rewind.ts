import type { PromiseActorLogic } from 'xstate';
import type { ForkOptions, ReinsError, Rewind, RewindOptions, Runtime, Session } from '../index.js';
import { stepLogic } from './step-logic.js';

/** Names a turn, as the output of `fromTurn` does. */
interface TurnIds {
  sessionId: string;
  turnId: string;
}

/** The input of `fromRewind`: the `sessionId` and `turnId` to go back to, and the options of a rewind. */
export type RewindActorInput = TurnIds & RewindOptions;

/** The input of `fromFork`: the session, and those of {@link ForkOptions} that can be stored as plain JSON. */
export interface ForkActorInput extends Omit<ForkOptions, 'id' | 'auth' | 'env' | 'onRequest' | 'signal'> {
  /** The session to branch. */
  sessionId: string;
  /**
   * The id of the branch. It makes the step safe to repeat: a session that has this id already is taken to be the
   * branch. Default: the actor's `effectKey`.
   */
  id?: string | undefined;
}

type ForkStep = ForkActorInput & { id: string };

/**
 * Actor logic for `session.rewind`, whether the session is closed or another actor has it. A workflow that is restarted
 * rewinds only once. A rewind that has begun goes on if the state that invokes it is left.
 *
 * @example
 * ```ts
 * import { fromRewind } from 'agent-reins/actors';
 * import { setup } from 'xstate';
 *
 * const machine = setup({ actors: { undo: fromRewind(runtime) } }).createMachine({
 *   invoke: { src: 'undo', input: { sessionId: turn.sessionId, turnId: turn.id } },
 * });
 * ```
 */
export function fromRewind(runtime: Runtime): PromiseActorLogic<Rewind, RewindActorInput> {
  return stepLogic('fromRewind', runtime, {}, ({ sessionId, turnId, ...options }: RewindActorInput, signal) =>
    inSession(runtime, sessionId, signal, (session) => session.rewind(turnId, options)),
  );
}

/**
 * Actor logic for `session.fork`. It ends with the id of the branch, which is closed until a `fromTurn` names it. A
 * workflow that is restarted makes no second branch. Give `auth` and `env` in the defaults, which are not stored.
 *
 * @example
 * ```ts
 * import { fromFork } from 'agent-reins/actors';
 * import { setup } from 'xstate';
 *
 * const machine = setup({ actors: { branch: fromFork(runtime) } }).createMachine({
 *   invoke: { src: 'branch', input: { sessionId: turn.sessionId, at: turn.id } },
 * });
 * ```
 */
export function fromFork(
  runtime: Runtime,
  defaults: Omit<ForkOptions, 'id' | 'signal'> = {},
): PromiseActorLogic<{ sessionId: string }, ForkActorInput> {
  return stepLogic('fromFork', runtime, defaults, async ({ sessionId, ...options }: ForkStep, signal) => {
    const isMade = (await runtime.listSessions({ id: options.id })).length > 0;
    if (!isMade) await inSession(runtime, sessionId, signal, async (session) => (await session.fork(options)).close());
    return { sessionId: options.id };
  });
}

/** Leaves the session open or closed, as it was found. */
async function inSession<Result>(
  runtime: Runtime,
  id: string,
  signal: AbortSignal,
  call: (session: Session) => Promise<Result>,
): Promise<Result> {
  const held = await runtime.heldSession(id);
  if (held) return call(held);
  const opened = await runtime.openSession(id, { signal }).catch(async (error: ReinsError) => {
    // A workflow that is restarted has all its actors open their sessions at once.
    if (error.code !== 'session_owned' || !(await runtime.holds(id))) throw error;
  });
  if (!opened) return inSession(runtime, id, signal, call);
  // Whoever has sent it a prompt meanwhile keeps it.
  return call(opened).finally(() => opened.close().catch(() => {}));
}
