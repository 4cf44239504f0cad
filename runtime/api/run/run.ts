import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type Adapter, ReinsError } from '../../../machines/contract/index.js';
import type { StoredSession } from '../../../store/store.js';
import { abortingWith, whileWanted } from '../../core/async/on-abort.js';
import type { NativeOf } from '../../core/options/native-options.js';
import { defined, identifier, parse } from '../../core/options/parse.js';
import type { Prompt } from '../../core/options/prompt.js';
import { absoluteOptions } from '../../core/options/session-config.js';
import type { AgentOptions, SessionOptions } from '../../core/options/session-options.js';
import { OVERRIDABLE, sessionOptions } from '../../core/options/session-options.js';
import { prepareTurn, type TurnOptions, turnOptions } from '../../core/options/turn-options.js';
import type { LiveSessions } from '../../core/session/live-sessions.js';
import type { SessionDriver } from '../../core/session/session-driver.js';
import { abortedBefore, sessionRetired } from '../../core/turns/turn-error.js';
import { refuseOtherInput } from '../../core/turns/turn-input.js';
import { outcomeOf } from '../turn.js';
import { interruptedWorkOf } from './interrupted-work.js';
import { attachedTo, type ResultOptions, type RunResult, resultOf, resultOptions, runTurn } from './run-turn.js';

/** The options of `run`: a session's and a turn's. `id` is the turn's, as is each of `providerOptions` that can be. */
export interface RunOptions<Output = unknown, Name extends string = string>
  extends Omit<SessionOptions<Name>, 'id' | 'providerOptions'>,
    Omit<TurnOptions<Output>, 'model' | 'providerOptions'>,
    ResultOptions {
  providerOptions?: NativeOf<Name>['run'] | undefined;
  /** The session to start, or to continue if it exists. Default: a new one, or with an `id`, `run-` and that id. */
  sessionId?: string | undefined;
  /** What happens to a request if there is no `onRequest`. With `wait` it stays pending for `respond`. Default: `deny`. */
  whenAsked?: 'deny' | 'wait' | undefined;
}

const runOptions = sessionOptions.extend({
  sessionId: identifier.optional(),
  whenAsked: z.enum(['deny', 'wait']).optional(),
  ...resultOptions.shape,
  ...turnOptions.pick({ timeoutMs: true, output: true, repairs: true, whenBusy: true }).shape,
});

const READ_ONLY: AgentOptions = { permissions: 'read-only' };

/** Nobody is present in a `run`, so by default it may only read, and what would be asked is denied. */
const UNATTENDED: AgentOptions = {
  ...READ_ONLY,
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
    await whileWanted([sessions.closing, rest.signal, rest.suspend], () => earlier).catch(() => {
      throw sessions.closing.reason ?? (rest.signal?.aborted ? abortedBefore('started', rest.signal) : suspended());
    });
    return work();
  });
}

async function runNow<Output>(
  sessions: LiveSessions,
  prompt: Prompt,
  given: RunOptions<Output>,
): Promise<RunResult<Output>> {
  const {
    id,
    sessionId,
    timeoutMs,
    output,
    repairs,
    onInterrupted,
    onConflict,
    onTurn,
    suspend,
    whenAsked,
    ...options
  } = given;
  const stored = sessionId === undefined ? undefined : await sessions.stored(sessionId);
  const adapter = await sessions.adapterOf(options.agent, stored);
  const { ofSession, ofTurn } = splitNative(adapter, options.providerOptions);
  const { metadata, signal } = options;
  const ownOptions = { id, timeoutMs, output, repairs, metadata, signal, providerOptions: ofTurn };
  let prepared = await prepareTurn(adapter, prompt, ownOptions);

  const attaches = onConflict === 'attach';
  if (stored) {
    const { store } = sessions.services;
    const { id: sessionId, cwd, state } = stored.info;
    const first = id === undefined ? undefined : await store.turn(sessionId, id);
    if (attaches) prepared = attachedTo(first, prepared);
    if (first && !first.input.redacted) refuseOtherInput(first.id, first.input, prepared.input);
    const work = first && onInterrupted === 'continue' ? await interruptedWorkOf(store, sessionId, first) : undefined;
    const { turn = first, needs, earlierUsage = [] } = work ?? {};
    if (turn?.end && !needs) {
      return resultOf(outcomeOf(turn.end.outcome, prepared.schema), { sessionId, turnId: turn.id }, cwd, earlierUsage);
    }
    if (state === 'retired') throw sessionRetired(sessionId, undefined);
    await refuseQueue(sessions, sessionId, turn?.id);
  }

  const fallbacks = whenAsked === 'wait' ? READ_ONLY : UNATTENDED;
  const start = abortingWith(signal, suspend);
  const wanted = { ...options, id: sessionId, providerOptions: ofSession, signal: start.signal };
  const driver = await (stored
    ? reopen(sessions, wanted, stored, { fallbacks, attaches })
    : sessions.start(wanted, fallbacks)
  )
    .catch((error: unknown) => Promise.reject(suspend?.aborted ? suspended() : error))
    .finally(() => start.abort());
  try {
    return await runTurn<Output>(sessions, driver, Promise.resolve(prepared), { onInterrupted, onTurn, suspend });
  } finally {
    driver.tell({ type: 'close', force: true, keepsQueue: suspend?.aborted });
    await driver.ended;
  }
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

async function reopen(
  sessions: LiveSessions,
  options: SessionOptions,
  stored: StoredSession,
  { fallbacks, attaches }: { fallbacks: AgentOptions; attaches: boolean },
): Promise<SessionDriver> {
  // The turn takes `metadata`. Any other option that cannot change must be what it was, so that none is dropped.
  const { metadata: _metadata, ...rest } = defined(options);
  const kept = await sessions.optionsOf(stored);
  const absolute = new Map<string, unknown>(
    Object.entries(await absoluteOptions({ executor: kept.executor, ...rest })),
  );
  const before = new Map<string, unknown>(Object.entries(kept));
  const entries = Object.entries(rest).map(([name, value]) => [name, absolute.get(name) ?? value] as const);
  const changed = entries.find(([name, value]) => !(name in OVERRIDABLE) && !agrees(value, before.get(name)));
  if (changed && !attaches) {
    throw new ReinsError(
      'conflict',
      `Session "${stored.info.id}" exists with another "${changed[0]}", which cannot change. Leave it out, or use a new sessionId.`,
    );
  }
  // The mode is this call's alone, whatever the session's is.
  const permissions = options.permissions ?? (await sessions.defaultsOf(options.agent)).permissions ?? 'read-only';
  const overrides = { ...Object.fromEntries(entries.filter(([name]) => name in OVERRIDABLE)), permissions };
  return sessions.open(stored.info.id, overrides, { fallbacks, keepStoredMode: true });
}

/** Objects were merged over the agent's, so the stored ones may have more keys. */
function agrees(given: unknown, stored: unknown): boolean {
  if (Array.isArray(given)) return isDeepStrictEqual(given, stored ?? []);
  if (typeof given !== 'object') return given === stored;
  const before = { ...(stored as object | undefined) };
  return isDeepStrictEqual({ ...before, ...defined(given as object) }, before);
}
