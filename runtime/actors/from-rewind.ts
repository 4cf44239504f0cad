import { fromPromise, type PromiseActorLogic } from 'xstate';
import type { ReinsError, Rewind, RewindOptions, Runtime, Session } from '../index.js';
import { marked, refuseCluster } from './agent-logic.js';
import { effectKey } from './workflow-scope.js';

/** Names a turn, as the output of `fromTurn` does. */
interface TurnIds {
  sessionId: string;
  turnId: string;
}

/** The input of `fromRewind`: the `sessionId` and `turnId` to go back to, and the options of a rewind. */
export type RewindActorInput = TurnIds & Omit<RewindOptions, 'id'>;

/** The input of `fromFork`. */
export interface ForkActorInput {
  /** The session to branch. */
  sessionId: string;
  /** The id of a turn. The branch has the conversation as it was just before that. Default: all of it. */
  at?: string | undefined;
}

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
  refuseCluster(runtime, 'fromRewind');
  const logic = fromPromise<Rewind, RewindActorInput>(({ input: { sessionId, turnId, ...options }, self, signal }) =>
    inSession(runtime, sessionId, signal, (session) => session.rewind(turnId, { ...options, id: effectKey(self) })),
  );
  return marked(logic, 'rewind');
}

/**
 * Actor logic for `session.fork`. It ends with the id of the branch, which is closed until a `fromTurn` names it. A
 * workflow that is restarted makes no second branch.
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
export function fromFork(runtime: Runtime): PromiseActorLogic<{ sessionId: string }, ForkActorInput> {
  refuseCluster(runtime, 'fromFork');
  const logic = fromPromise<{ sessionId: string }, ForkActorInput>(
    async ({ input: { sessionId, at }, self, signal }) => {
      const id = effectKey(self);
      const isMade = (await runtime.listSessions({ id })).length > 0;
      if (!isMade)
        await inSession(runtime, sessionId, signal, async (session) => (await session.fork({ at, id })).close());
      return { sessionId: id };
    },
  );
  return marked(logic, 'fork');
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
