import { createHash } from 'node:crypto';
import { z } from 'zod';
import { type Adapter, ReinsError } from '../../../machines/contract/index.js';
import type { StoredSession } from '../../../store/store.js';
import { abortingWith, whileWanted } from '../../core/async/on-abort.js';
import type { NativeOf } from '../../core/options/native-options.js';
import { identifier, parse } from '../../core/options/parse.js';
import type { Prompt } from '../../core/options/prompt.js';
import type { RunOpening } from '../../core/options/run-opening.js';
import type { SessionOptions } from '../../core/options/session-options.js';
import { sessionOptions } from '../../core/options/session-options.js';
import { prepareTurn, type TurnOptions, turnOptions } from '../../core/options/turn-options.js';
import type { LiveSessions } from '../../core/session/live-sessions.js';
import { abortedBefore, sessionRetired } from '../../core/turns/turn-error.js';
import { refuseOtherInput } from '../../core/turns/turn-input.js';
import { outcomeOf } from '../turn.js';
import { interruptedWorkOf, NO_TALLY } from './interrupted-work.js';
import { openRun } from './open-run.js';
import { heldRunSession, type RunSession } from './run-session.js';
import { attachedTo, type ResultOptions, type RunResult, resultOf, resultOptions, runTurn } from './run-turn.js';

/**
 * The options of {@link Runtime.run}: those below, a session's, a turn's and {@link ResultOptions}. `id` is the turn's
 * id.
 */
export interface RunOptions<Output = unknown, Name extends string = string>
  extends Omit<SessionOptions<Name>, 'id' | 'providerOptions'>,
    Omit<TurnOptions<Output>, 'model' | 'providerOptions'>,
    ResultOptions {
  /**
   * Settings that only this kind of agent has. Those that can change for one turn apply to the turn, and the rest to
   * the session. Default: none.
   */
  providerOptions?: NativeOf<Name>['run'] | undefined;
  /**
   * The session to start, or to continue if it exists. Default: a new session. If the turn has an `id`, the session's
   * is `run-` followed by that.
   */
  sessionId?: string | undefined;
  /**
   * What happens to a request that no `onRequest` takes. With `wait`, it stays pending for {@link Runtime.respond}.
   * Default: `deny`.
   */
  whenAsked?: 'deny' | 'wait' | undefined;
}

const runOptions = sessionOptions.extend({
  sessionId: identifier.optional(),
  whenAsked: z.enum(['deny', 'wait']).optional(),
  ...resultOptions.shape,
  ...turnOptions.pick({ timeoutMs: true, output: true, repairs: true, whenBusy: true }).shape,
});

/** Where a `run` has its session. */
export interface RunHost {
  /** The adapter that checks the turn. */
  adapterOf(opening: RunOpening, stored: StoredSession | undefined): Promise<Adapter>;
  /** `signal` in the opening's options gives up the start. */
  open(opening: RunOpening, stored: StoredSession | undefined): Promise<RunSession>;
}

/** Runs one turn in a session that is closed again before this settles. */
export async function run<Output>(
  sessions: LiveSessions,
  prompt: Prompt,
  given: RunOptions<Output>,
  host: RunHost = ownHost(sessions),
): Promise<RunResult<Output>> {
  const { id, sessionId = id && sessionOf(id), whenBusy, ...rest } = parse(runOptions, given, 'run options');
  const work = (): Promise<RunResult<Output>> =>
    runNow(sessions, host, prompt, { ...rest, id, sessionId } as RunOptions<Output>);
  if (sessionId === undefined) return work();
  return sessions.runs.join(sessionId, async (earlier) => {
    if (whenBusy !== 'queue') return work();
    await whileWanted([sessions.closing, rest.signal, rest.suspend], () => earlier).catch(() => {
      throw sessions.closing.reason ?? (rest.signal?.aborted ? abortedBefore('started', rest.signal) : suspended());
    });
    return work();
  });
}

async function runNow<Output>(
  sessions: LiveSessions,
  host: RunHost,
  prompt: Prompt,
  given: RunOptions<Output>,
): Promise<RunResult<Output>> {
  const {
    id,
    sessionId,
    timeoutMs,
    output,
    repairs,
    budget,
    onInterrupted,
    onConflict,
    onTurn,
    suspend,
    whenAsked,
    ...options
  } = given;
  const stored = sessionId === undefined ? undefined : await sessions.stored(sessionId);
  const attaches = onConflict === 'attach';
  // In a stored session this holds only once the run's own turn is found there.
  let restatesTask = onInterrupted === 'continue' && !stored;
  const openingWith = (own: Partial<SessionOptions>): RunOpening => ({
    options: { ...options, id: sessionId, ...own },
    whenAsked,
    attaches,
    restatesTask,
  });
  const adapter = await host.adapterOf(openingWith({}), stored);
  const { ofSession, ofTurn } = splitNative(adapter, options.providerOptions);
  const { metadata, signal } = options;
  const ownOptions = { id, timeoutMs, output, repairs, budget, metadata, signal, providerOptions: ofTurn };
  let prepared = await prepareTurn(adapter, prompt, ownOptions);

  const { store, finishedRuns } = sessions.services;
  const first = stored && id !== undefined ? await store.turn(stored.info.id, id) : undefined;
  if (!first && id !== undefined && sessionId !== undefined) finishedRuns?.refuseRepeat(sessionId, id);
  if (stored) {
    const { id: sessionId, cwd, state } = stored.info;
    if (attaches) prepared = attachedTo(first, prepared);
    if (first && !first.input.redacted) refuseOtherInput(first.id, first.input, prepared.input);
    const work = first && onInterrupted === 'continue' ? await interruptedWorkOf(store, sessionId, first) : undefined;
    const { turn = first, needs, earlier = NO_TALLY } = work ?? {};
    restatesTask = work !== undefined;
    if (turn?.end && !needs) {
      return resultOf(outcomeOf(turn.end.outcome, prepared.schema), { sessionId, turnId: turn.id }, cwd, earlier);
    }
    if (state === 'retired') throw sessionRetired(sessionId, undefined);
    await refuseQueue(sessions, sessionId, turn?.id);
  }

  const start = abortingWith(signal, suspend);
  const session = await host
    .open(openingWith({ providerOptions: ofSession, signal: start.signal }), stored)
    .catch((error: unknown) => Promise.reject(suspend?.aborted ? suspended() : error))
    .finally(() => start.abort());
  try {
    return await runTurn<Output>(session, Promise.resolve(prepared), { onInterrupted, onTurn, suspend });
  } finally {
    // The session is still open, so it cannot have been dropped yet.
    if (finishedRuns && id !== undefined && (await store.turn(session.id, id).catch(() => undefined)))
      finishedRuns.add(session.id, id);
    await session.close(suspend?.aborted === true);
  }
}

/** Runs have their sessions in this runtime. */
function ownHost(sessions: LiveSessions): RunHost {
  return {
    adapterOf: ({ options }, stored) => sessions.adapterOf(options.agent, stored),
    open: async (opening, stored) => heldRunSession(sessions, await openRun(sessions, opening, stored)),
  };
}

function suspended(): ReinsError {
  return new ReinsError('interrupted', 'The run was suspended before its prompt was sent.');
}

/** Others' queued turns would run under this call's mode, with nobody present, or be ended by its close. */
async function refuseQueue({ services }: LiveSessions, sessionId: string, ownId: string | undefined): Promise<void> {
  for (const waiting of await services.store.waitingTurns(sessionId)) {
    if (waiting.id === ownId) continue;
    const message = `Session "${sessionId}" has queued turns. Let them run with openSession(), or cancel them.`;
    throw new ReinsError('turn_in_progress', message, { sessionId, turnId: waiting.id });
  }
}

/** An id protects a turn from running twice only within a session, so it names one. */
function sessionOf(turnId: string): string {
  return `run-${turnId.length > 190 ? createHash('sha256').update(turnId).digest('hex') : turnId}`;
}

/** A session's native settings cannot change, so the turn takes those that it can. */
function splitNative(adapter: Adapter, given: object = {}): Record<'ofSession' | 'ofTurn', Record<string, unknown>> {
  const pick = (forTurn: boolean): Record<string, unknown> =>
    Object.fromEntries(
      Object.entries(given).filter(([name]) => Object.hasOwn(adapter.turnOptions?.shape ?? {}, name) === forTurn),
    );
  return { ofSession: pick(false), ofTurn: pick(true) };
}
