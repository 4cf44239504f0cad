import { createHash, randomUUID } from 'node:crypto';
import type { Adapter, ReinsError } from '../../../machines/contract/index.js';
import type { StoredSession } from '../../../store/store.js';
import { onAbort } from '../../core/async/on-abort.js';
import { defined } from '../../core/options/parse.js';
import type { PlacedRun, RunOpening } from '../../core/options/run-opening.js';
import type { LiveSessions } from '../../core/session/live-sessions.js';
import type { Place } from '../../core/session/owner-calls.js';
import { DispatchedSession } from './dispatched-session.js';
import type { RunHost } from './run.js';

/** Has the session of one `run` placed on another runtime. */
export class DispatchedHost implements RunHost {
  readonly #sessions: LiveSessions;
  readonly #place: Place;
  readonly #awaited: Set<DispatchedSession>;
  readonly #suspend: AbortSignal | undefined;
  #session?: DispatchedSession;

  constructor(sessions: LiveSessions, place: Place, awaited: Set<DispatchedSession>, suspend: AbortSignal | undefined) {
    this.#sessions = sessions;
    this.#place = place;
    this.#awaited = awaited;
    this.#suspend = suspend;
  }

  /** Of an agent that only the other runtimes can read, the kind shows once one of them has started the session. */
  adapterOf(opening: RunOpening, stored: StoredSession | undefined): Promise<Adapter> {
    return this.#sessions.adapterOf(opening.options.agent, stored).catch(async (error: ReinsError) => {
      if (stored || (error.code !== 'unknown_agent' && error.code !== 'seal_key')) throw error;
      const session = await this.open(opening);
      if (this.#suspend?.aborted) session.suspend();
      await session.remote.place(opening.options.signal).finally(onAbort(this.#suspend, () => session.suspend()));
      return session.remote.adapter();
    });
  }

  /** It is placed when it has work. */
  async open(opening: RunOpening): Promise<DispatchedSession> {
    const run = placedRunOf(opening);
    const manner = { run, onRequest: opening.options.onRequest };
    this.#session ??= new DispatchedSession(run.options.id, this.#sessions, this.#place, this.#awaited, manner);
    return this.#session;
  }

  /** Closes a session that was started for a turn that was then refused. */
  async release(): Promise<void> {
    await this.#session?.close(this.#suspend?.aborted === true);
  }
}

function placedRunOf({ options: given, whenAsked: asked = 'deny', ...manner }: RunOpening): PlacedRun {
  const { signal: _signal, onRequest, providerOptions = {}, id = randomUUID(), ...rest } = given;
  const options = { ...defined(rest), id, ...(Object.keys(providerOptions).length > 0 && { providerOptions }) };
  const whenAsked = onRequest ? 'caller' : asked;
  const key = createHash('sha256')
    .update(JSON.stringify([options, whenAsked]))
    .digest('hex');
  return { options, whenAsked, ...manner, key };
}
