import { isDeepStrictEqual } from 'node:util';
import type { Adapter } from '../machines/adapter.js';
import { ReinsError } from '../machines/errors.js';
import type { StoredSession } from '../store/store.js';
import type { LiveSessions } from './live-sessions.js';
import { defined, identifier, parse } from './options/parse.js';
import { resolveFolder } from './options/session-config.js';
import { type AgentOptions, OVERRIDABLE, type SessionOptions, sessionOptions } from './options/session-options.js';
import { parseTurnProviderOptions, prompt, type TurnOptions, turnOptions } from './options/turn-options.js';
import type { SessionDriver } from './session/session-driver.js';
import { Session } from './session.js';
import { completed, type Outcome } from './turn.js';

/** The options of `run`: a session's and a turn's. `id` is the turn's, as is each of `providerOptions` that can be. */
export interface RunOptions extends Omit<SessionOptions, 'id'>, TurnOptions {
  /** The session to start, or to continue if it exists. */
  sessionId?: string;
}

/** The outcome of a completed `run`, and where to find it again. */
export interface RunResult extends Outcome {
  sessionId: string;
  turnId: string;
}

const runOptions = sessionOptions.extend({ sessionId: identifier.optional(), timeoutMs: turnOptions.shape.timeoutMs });

/** Nobody is present in a `run`, so by default it may only read, and what would be asked is denied. */
const UNATTENDED: AgentOptions = {
  permissions: 'read-only',
  onRequest: () => ({ type: 'deny', reason: 'Nobody is present to answer. Go on without this.' }),
};

/** Runs one turn in a session that is closed again before this settles. */
export async function run(sessions: LiveSessions, text: string, given: RunOptions): Promise<RunResult> {
  parse(prompt, text, 'prompt');
  const { id, sessionId, timeoutMs, ...options } = parse(runOptions, given, 'run options');
  const stored = sessionId === undefined ? undefined : await sessions.stored(sessionId);
  const { ofSession, ofTurn } = splitNative(sessions.adapterOf(options.agent, stored), options.providerOptions);
  const session = new Session(
    await startOrContinue(sessions, { ...options, id: sessionId, providerOptions: ofSession }, stored),
  );
  try {
    const { metadata, signal } = options;
    const turn = await session.send(text, { id, timeoutMs, metadata, signal, providerOptions: ofTurn });
    return { ...completed(await turn.outcome()), sessionId: session.id, turnId: turn.id };
  } finally {
    await session.close({ force: true });
  }
}

/** A session's native settings cannot change, so the turn takes those that it can. They are checked before the start. */
function splitNative(adapter: Adapter, given: object = {}): Record<'ofSession' | 'ofTurn', Record<string, unknown>> {
  const pick = (forTurn: boolean): Record<string, unknown> =>
    Object.fromEntries(
      Object.entries(given).filter(([name]) => Object.hasOwn(adapter.turnOptions?.shape ?? {}, name) === forTurn),
    );
  const ofTurn = pick(true);
  parseTurnProviderOptions(adapter, ofTurn);
  return { ofSession: pick(false), ofTurn };
}

async function startOrContinue(
  sessions: LiveSessions,
  options: SessionOptions,
  stored: StoredSession | undefined,
): Promise<SessionDriver> {
  if (!stored) return sessions.start(options, UNATTENDED);

  // The turn takes `metadata`. Any other option that cannot change must be what it was, so that none is dropped.
  const { metadata: _metadata, ...rest } = defined(options);
  if (rest.cwd !== undefined) rest.cwd = await resolveFolder(rest.cwd);
  const before = new Map<string, unknown>(Object.entries(await sessions.optionsOf(stored)));
  const entries = Object.entries(rest);
  const changed = entries.find(([name, value]) => !(name in OVERRIDABLE) && !agrees(value, before.get(name)));
  if (changed) {
    throw new ReinsError(
      'conflict',
      `Session "${stored.info.id}" exists with another "${changed[0]}", which cannot change. Leave it out, or use a new sessionId.`,
    );
  }
  return sessions.open(stored.info.id, Object.fromEntries(entries.filter(([name]) => name in OVERRIDABLE)), UNATTENDED);
}

/** `providerOptions` were merged over the agent's, so the stored ones may have more keys. */
function agrees(given: unknown, stored: unknown): boolean {
  if (typeof given !== 'object') return given === stored;
  const before = { ...(stored as object | undefined) };
  return isDeepStrictEqual({ ...before, ...defined(given as object) }, before);
}
