import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type Adapter, ReinsError, totalUsage, type Usage } from '../../../machines/contract/index.js';
import type { StoredSession } from '../../../store/store.js';
import { whileWanted } from '../../core/async/on-abort.js';
import type { NativeOf } from '../../core/options/native-options.js';
import { defined, identifier, parse } from '../../core/options/parse.js';
import type { Prompt } from '../../core/options/prompt.js';
import { absoluteOptions } from '../../core/options/session-config.js';
import type { AgentOptions, SessionOptions } from '../../core/options/session-options.js';
import { OVERRIDABLE, sessionOptions } from '../../core/options/session-options.js';
import { type PreparedTurn, prepareTurn, type TurnOptions, turnOptions } from '../../core/options/turn-options.js';
import type { LiveSessions } from '../../core/session/live-sessions.js';
import type { SessionDriver } from '../../core/session/session-driver.js';
import { abortedBefore, sessionRetired } from '../../core/turns/turn-error.js';
import { refuseOtherInput } from '../../core/turns/turn-input.js';
import { sendTurn } from '../session.js';
import { completed, type Outcome, outcomeOf } from '../turn.js';
import { continueInterrupted } from './continue-interrupted.js';
import { type InterruptedWork, interruptedWorkOf } from './interrupted-work.js';

/** The options of `run`: a session's and a turn's. `id` is the turn's, as is each of `providerOptions` that can be. */
export interface RunOptions<Output = unknown, Name extends string = string>
  extends Omit<SessionOptions<Name>, 'id' | 'providerOptions'>,
    Omit<TurnOptions<Output>, 'model' | 'providerOptions'> {
  providerOptions?: NativeOf<Name>['run'] | undefined;
  /** The session to start, or to continue if it exists. Default: a new one, or with an `id`, `run-` and that id. */
  sessionId?: string | undefined;
  /**
   * With `continue`, a turn that was interrupted is taken up in its conversation, and its parked request goes to
   * `onRequest` again. Default: `fail`, with `interrupted`.
   */
  onInterrupted?: 'fail' | 'continue' | undefined;
}

/** The outcome of a completed `run`, and where to find it again. */
export interface RunResult<Output = unknown> extends Outcome<Output> {
  output: Output;
  sessionId: string;
  turnId: string;
  /** The folder that the agent worked in, which may be in a worktree. */
  cwd: string;
}

const runOptions = sessionOptions.extend({
  sessionId: identifier.optional(),
  onInterrupted: z.enum(['fail', 'continue']).optional(),
  ...turnOptions.pick({ timeoutMs: true, output: true, repairs: true, whenBusy: true }).shape,
});

/** Nobody is present in a `run`, so by default it may only read, and what would be asked is denied. */
const UNATTENDED: AgentOptions = {
  permissions: 'read-only',
  onRequest: () => ({ type: 'deny', reason: 'Nobody is present to answer. Go on without this.' }),
};

/** Runs one turn in a session that is closed again before this settles. */
export async function run<Output>(
  sessions: LiveSessions,
  prompt: Prompt,
  given: RunOptions<Output>,
): Promise<RunResult<Output>> {
  const { id, sessionId = id && sessionOf(id), whenBusy, ...rest } = parse(runOptions, given, 'run options');
  const work = (): Promise<RunResult<Output>> =>
    runNow(sessions, prompt, { ...rest, id, sessionId } as RunOptions<Output>);
  if (sessionId === undefined) return work();
  return sessions.runs.join(sessionId, async (earlier) => {
    if (whenBusy !== 'queue') return work();
    await whileWanted([sessions.closing, rest.signal], () => earlier).catch(() => {
      throw sessions.closing.reason ?? abortedBefore('started', rest.signal);
    });
    return work();
  });
}

async function runNow<Output>(
  sessions: LiveSessions,
  prompt: Prompt,
  given: RunOptions<Output>,
): Promise<RunResult<Output>> {
  const { id, sessionId, timeoutMs, output, repairs, onInterrupted, ...options } = given;
  const stored = sessionId === undefined ? undefined : await sessions.stored(sessionId);
  const adapter = await sessions.adapterOf(options.agent, stored);
  const { ofSession, ofTurn } = splitNative(adapter, options.providerOptions);
  const { metadata, signal } = options;
  const ownOptions = { id, timeoutMs, output, repairs, metadata, signal, providerOptions: ofTurn };
  const prepared = await prepareTurn(adapter, prompt, ownOptions);

  const carriesOn = onInterrupted === 'continue';
  if (stored) {
    const { id: sessionId, cwd, state } = stored.info;
    const { turn, needs, earlierUsage = [] } = (await earlierRun(sessions, sessionId, prepared, carriesOn)) ?? {};
    if (turn?.end && !needs) {
      return resultOf(outcomeOf(turn.end.outcome, prepared.schema), { sessionId, turnId: turn.id }, cwd, earlierUsage);
    }
    if (state === 'retired') throw sessionRetired(sessionId, undefined);
    await refuseQueue(sessions, sessionId, turn?.id);
  }

  const driver = await startOrContinue(sessions, { ...options, id: sessionId, providerOptions: ofSession }, stored);
  try {
    const first = await sendTurn<Output>(driver, Promise.resolve(prepared));
    const { turn, earlierUsage } = carriesOn
      ? await continueInterrupted(sessions, driver, first, prepared)
      : { turn: first, earlierUsage: [] };
    return await resultOf(turn.outcome(), { sessionId: driver.id, turnId: turn.id }, driver.agent.cwd, earlierUsage);
  } finally {
    driver.tell({ type: 'close', force: true });
    await driver.ended;
  }
}

/** What an earlier call with this id has left, if there was one. */
async function earlierRun(
  { services: { store } }: LiveSessions,
  sessionId: string,
  { id, input }: PreparedTurn,
  carriesOn: boolean,
): Promise<InterruptedWork | undefined> {
  const turn = id === undefined ? undefined : await store.turn(sessionId, id);
  if (turn && !turn.input.redacted) refuseOtherInput(turn.id, turn.input, input);
  return turn && (carriesOn ? interruptedWorkOf(store, sessionId, turn) : { turn, earlierUsage: [] });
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

async function resultOf<Output>(
  ending: Promise<Outcome<Output>>,
  ids: { sessionId: string; turnId: string },
  cwd: string,
  earlierUsage: Usage[],
): Promise<RunResult<Output>> {
  let usage = totalUsage(earlierUsage);
  try {
    const outcome = await ending;
    usage = totalUsage([usage, outcome.usage]);
    return { ...completed(outcome), ...ids, cwd, usage } as RunResult<Output>;
  } catch (error) {
    throw error instanceof ReinsError ? error.with({ ...ids, usage }) : error;
  }
}

/** A session's native settings cannot change, so the turn takes those that it can. */
function splitNative(adapter: Adapter, given: object = {}): Record<'ofSession' | 'ofTurn', Record<string, unknown>> {
  const pick = (forTurn: boolean): Record<string, unknown> =>
    Object.fromEntries(
      Object.entries(given).filter(([name]) => Object.hasOwn(adapter.turnOptions?.shape ?? {}, name) === forTurn),
    );
  return { ofSession: pick(false), ofTurn: pick(true) };
}

async function startOrContinue(
  sessions: LiveSessions,
  options: SessionOptions,
  stored: StoredSession | undefined,
): Promise<SessionDriver> {
  if (!stored) return sessions.start(options, UNATTENDED);

  // The turn takes `metadata`. Any other option that cannot change must be what it was, so that none is dropped.
  const { metadata: _metadata, ...rest } = defined(options);
  const kept = await sessions.optionsOf(stored);
  const absolute = new Map<string, unknown>(
    Object.entries(await absoluteOptions({ executor: kept.executor, ...rest })),
  );
  const before = new Map<string, unknown>(Object.entries(kept));
  const entries = Object.entries(rest).map(([name, value]) => [name, absolute.get(name) ?? value] as const);
  const changed = entries.find(([name, value]) => !(name in OVERRIDABLE) && !agrees(value, before.get(name)));
  if (changed) {
    throw new ReinsError(
      'conflict',
      `Session "${stored.info.id}" exists with another "${changed[0]}", which cannot change. Leave it out, or use a new sessionId.`,
    );
  }
  // The mode is this call's alone, whatever the session's is.
  const permissions = options.permissions ?? (await sessions.defaultsOf(options.agent)).permissions ?? 'read-only';
  const overrides = { ...Object.fromEntries(entries.filter(([name]) => name in OVERRIDABLE)), permissions };
  return sessions.open(stored.info.id, overrides, { fallbacks: UNATTENDED, keepStoredMode: true });
}

/** Objects were merged over the agent's, so the stored ones may have more keys. */
function agrees(given: unknown, stored: unknown): boolean {
  if (Array.isArray(given)) return isDeepStrictEqual(given, stored ?? []);
  if (typeof given !== 'object') return given === stored;
  const before = { ...(stored as object | undefined) };
  return isDeepStrictEqual({ ...before, ...defined(given as object) }, before);
}
