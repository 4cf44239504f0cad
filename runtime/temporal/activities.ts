import { CancelledFailure, Context } from '@temporalio/activity';
import { type Outcome, ReinsError, type Runtime, type Turn } from '../index.js';
import type { Cluster } from './cluster.js';
import { toFailure } from './failures.js';
import { type Activities, fits, type Placement, type WorkflowOutcome } from './protocol.js';
import { rulesNotAdded } from './rules-not-added.js';

/** How often an activity shows that its worker lives, and learns of a cancel. */
export const HEARTBEAT_MS = 2000;

/** The activities of the worker whose own task queue is `ownQueue`. */
export function createActivities(
  runtime: Runtime,
  cluster: Cluster,
  ownQueue: string,
  draining: AbortSignal,
): Activities {
  return {
    reinsPlace: activity(async (sessionId, placement) =>
      (await hold(runtime, sessionId, placement)) ? ownQueue : null,
    ),

    reinsTurn: activity(async (sessionId, turnId) => {
      if (!(await runtime.holds(sessionId)))
        throw new ReinsError('session_closed', `This worker no longer holds session "${sessionId}".`);
      const session = await runtime.viewSession(sessionId);
      const turn = await session.turn(turnId).catch((error: ReinsError) => {
        if (error.code !== 'not_found') throw error;
      });
      return { status: (await turn?.outcome())?.status, draining: draining.aborted };
    }),

    reinsStartSession: activity(async (options) => {
      await cluster.startSession(options).catch(unlessOwnConflict);
    }),

    reinsRunTurn: activity(async (sessionId, prompt, { answer = true, ...options }) => {
      const context = Context.current();
      const session = await cluster.session(sessionId);
      const turn = await session.send(prompt, { ...options, whenBusy: 'queue' });
      // A worker that leaves, or an attempt that has timed out, gives the turn over to the next attempt.
      context.cancelled.catch(() => context.cancellationDetails?.cancelRequested && turn.cancel()).catch(() => {});
      const outcome = await turn.outcome();
      if (context.cancellationDetails?.cancelRequested) throw new CancelledFailure('The turn was cancelled.');
      return summary(turn, outcome, answer);
    }),

    reinsCloseSession: activity(async (sessionId, options) => (await cluster.session(sessionId)).close(options)),
  };
}

/** Whether this worker holds the session afterwards. The store's claim decides between workers that try at once. */
async function hold(runtime: Runtime, id: string, { start, run, reason, overrides }: Placement): Promise<boolean> {
  if (start) await runtime.startSession({ ...start, id }).catch(unlessOwnConflict);
  if (run) {
    await runtime.holdRun(run).catch((error: ReinsError) => {
      if (error.code !== 'session_owned') throw error;
    });
    return runtime.holds(id);
  }
  if (await (reason === 'open' ? runtime.heldSession(id) : runtime.holds(id))) {
    if (overrides?.rules) throw rulesNotAdded(id);
    return true;
  }
  const { state, turnId } = (await runtime.viewSession(id)).status;
  if (reason === 'queued' && turnId === undefined) return false;
  if (state === 'retired' && reason !== 'open') {
    throw new ReinsError(
      'session_retired',
      `Session "${id}" is retired. Check the workspace, then continue it with openSession().`,
    );
  }
  try {
    await runtime.openSession(id, overrides);
    return true;
  } catch (error) {
    // Any owner will do for a caller. Queued turns need one that is known to be alive.
    if (error instanceof ReinsError && error.code === 'session_owned' && reason !== 'queued') {
      if (overrides?.rules) throw rulesNotAdded(id);
      return false;
    }
    throw error;
  }
}

/** An earlier attempt may have started the session, and been lost before it could say so. */
function unlessOwnConflict(error: ReinsError): void {
  if (error.code !== 'conflict' || Context.current().info.attempt === 1) throw error;
}

function summary({ id, sessionId }: Turn, outcome: Outcome, answer: boolean): WorkflowOutcome {
  const { status, usage, denied, text, output } = outcome;
  const error = outcome.error?.with({ text: undefined }).toJSON();
  const brief = { sessionId, turnId: id, status, usage, denials: denied.length, error };
  if (!answer) return { ...brief, omitted: 'unwanted' };
  return fits({ text, output }) ? { ...brief, text, output } : { ...brief, omitted: 'too_large' };
}

/** Adds heartbeats, and leaves the work behind once Temporal no longer waits for this attempt. */
function activity<Args extends unknown[], Result>(
  work: (...args: Args) => Promise<Result>,
): (...args: Args) => Promise<Result> {
  return async (...args) => {
    const context = Context.current();
    const beat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
    const working = work(...args);
    const abandoned = context.cancelled.catch(() => {
      if (context.cancellationDetails?.cancelRequested) return working;
      throw new ReinsError('runtime_closed', 'The worker left this to another.');
    });
    try {
      return await Promise.race([working, abandoned]);
    } catch (error) {
      throw toFailure(error);
    } finally {
      clearInterval(beat);
    }
  };
}
