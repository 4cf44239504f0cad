import { isDeepStrictEqual } from 'node:util';
import { ReinsError, type Response, type Rules } from '../../../machines/contract/index.js';
import type { StoredSession } from '../../../store/store.js';
import { defined } from '../../core/options/parse.js';
import { mergeRules } from '../../core/options/rules.js';
import type { RunOpening } from '../../core/options/run-opening.js';
import { absoluteOptions } from '../../core/options/session-config.js';
import { type AgentOptions, OVERRIDABLE, type SessionOptions } from '../../core/options/session-options.js';
import type { LiveSessions, OpenManner } from '../../core/session/live-sessions.js';
import type { SessionDriver } from '../../core/session/session-driver.js';

/** What a `run` answers if nobody else is to. */
export const UNATTENDED: Response = { type: 'deny', reason: 'Nobody is present to answer. Go on without this.' };

/** Starts or opens the session of a `run`. One that is `borrowed` waits for its turn, and closes by itself afterwards. */
export function openRun(
  sessions: LiveSessions,
  { options: given, whenAsked = 'deny', attaches, restatesTask }: RunOpening,
  stored: StoredSession | undefined,
  borrowed = false,
): Promise<SessionDriver> {
  // Nobody is present in a `run`, so by default it may only read, and what would be asked is denied.
  const fallbacks: AgentOptions = { permissions: 'read-only' };
  if (whenAsked === 'deny') fallbacks.onRequest = () => UNATTENDED;
  const options = whenAsked === 'caller' ? { ...given, onRequest: () => new Promise<never>(() => {}) } : given;
  const manner = { fallbacks, borrowed, closedByRun: !borrowed, restatesTask };
  return stored ? reopen(sessions, options, stored, attaches, manner) : sessions.start(options, manner);
}

async function reopen(
  sessions: LiveSessions,
  options: SessionOptions,
  stored: StoredSession,
  attaches: boolean,
  manner: OpenManner,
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
  // Rules are stored, so a wider one would outlast this call.
  const allowed = ({ allow = [] }: Rules = {}): number => allow.length;
  if (!attaches && allowed(mergeRules(kept.rules ?? {}, options.rules)) > allowed(mergeRules(kept.rules, {}))) {
    const message = `Session "${stored.info.id}" exists without one of these allow rules, and run() adds none.`;
    throw new ReinsError('conflict', `${message} Add it with openSession(), or use a new sessionId.`);
  }
  // The mode is this call's alone, whatever the session's is.
  const permissions = options.permissions ?? (await sessions.defaultsOf(options.agent)).permissions ?? 'read-only';
  const overrides = { ...Object.fromEntries(entries.filter(([name]) => name in OVERRIDABLE)), permissions };
  return sessions.open(stored.info.id, overrides, { ...manner, keepStoredMode: true });
}

/** Objects were merged over the agent's, so the stored ones may have more keys. */
function agrees(given: unknown, stored: unknown): boolean {
  if (Array.isArray(given)) return isDeepStrictEqual(given, stored ?? []);
  if (typeof given !== 'object') return given === stored;
  const before = { ...(stored as object | undefined) };
  return isDeepStrictEqual({ ...before, ...defined(given as object) }, before);
}
