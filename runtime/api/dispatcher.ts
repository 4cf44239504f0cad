import { randomUUID } from 'node:crypto';
import { NO_USAGE, ReinsError, type Response } from '../../machines/contract/index.js';
import { noSuchSession } from '../../store/errors.js';
import type { StoredSession } from '../../store/store.js';
import type { TurnSource } from '../core/events/sources.js';
import { StoredSource } from '../core/events/stored-source.js';
import { identifier, parse } from '../core/options/parse.js';
import type { Prompt } from '../core/options/prompt.js';
import { prepareTurn, type TurnOptions } from '../core/options/turn-options.js';
import { respond } from '../core/requests/respond.js';
import type { LiveSessions } from '../core/session/live-sessions.js';
import type { OwnerCall, OwnerCalls, Place } from '../core/session/owner-calls.js';
import { abortedBefore, closedBeforeTurn } from '../core/turns/turn-error.js';
import { refuseOtherInput } from '../core/turns/turn-input.js';
import { closeOptions } from './session.js';
import { SessionView } from './session-view.js';
import { cancellableOutcome, Turn } from './turn.js';

const PLACE_TRIES = 3;

/**
 * Drives sessions through the store, and never opens one itself. Whenever a session that nobody holds has work, it asks
 * for the session to be placed, so its streams and outcomes follow a queued turn from one owner to the next.
 */
export class Dispatcher {
  readonly #sessions: () => LiveSessions;
  readonly #ownerCalls: OwnerCalls;
  readonly #place: Place;

  constructor(sessions: () => LiveSessions, ownerCalls: OwnerCalls, place: Place) {
    if (sessions().services.store.retention !== 'disk') {
      const message =
        'Other processes cannot reach this runtime\'s "store". Give it a database or a file that they share.';
      throw new ReinsError('invalid_options', message);
    }
    this.#sessions = sessions;
    this.#ownerCalls = ownerCalls;
    this.#place = (sessionId) => this.#insist(place, sessionId);
  }

  /** As `Runtime.viewSession`. */
  async viewSession(sessionId: string): Promise<SessionView> {
    return new SessionView(this.#source(await this.#stored(sessionId)));
  }

  /** As `Session.send`. The prompt and its schema are read here, and the session's owner checks the rest. */
  async send<Output = unknown>(
    sessionId: string,
    prompt: Prompt,
    options: TurnOptions<Output> = {},
  ): Promise<Turn<Output>> {
    const stored = await this.#stored(sessionId);
    const adapter = await this.#sessions().adapterOf(stored.info.agent, stored);
    // With an id, the turn can be offered to a second owner when the first is lost without an answer.
    const { id: turnId = randomUUID(), input, schema, signal, whenBusy } = await prepareTurn(adapter, prompt, options);
    const source = this.#source(stored);
    const known = await source.findTurn(turnId);
    if (known && !known.input.redacted) refuseOtherInput(turnId, known.input, input);
    if (!known) await this.#deliver(stored, { type: 'send', turnId, input, whenBusy }, signal);
    const turn = new Turn<Output>(source, known ?? ((await source.findTurn(turnId)) as TurnSource), schema);
    if (signal) cancellableOutcome(turn, signal).catch(() => {});
    return turn;
  }

  /** As `Runtime.respond`. */
  async respond(requestId: string, response: Response): Promise<{ turn: Turn }> {
    const id = parse(identifier, requestId, 'request id');
    const { sessionId, turnId } = await respond(this.#sessions(), id, response, this.#place);
    return { turn: await (await this.viewSession(sessionId)).turn(turnId) };
  }

  /** As `Session.close`. Of a session that nobody holds, `force` ends the queued turns, and nothing else is left to do. */
  async close(sessionId: string, options: { force?: boolean } = {}): Promise<void> {
    const { force } = parse(closeOptions, options, 'close options');
    do {
      const { live } = (await this.#stored(sessionId)).info;
      if (live && (await this.#ownerCalls.call(sessionId, { type: 'close', force }))) return;
    } while (force && !(await this.#interruptQueued(sessionId)));
  }

  /** False if the session has found an owner, which must then be asked. */
  async #interruptQueued(sessionId: string): Promise<boolean> {
    const { store } = this.#sessions().services;
    const error = closedBeforeTurn().toJSON();
    const outcome = { status: 'interrupted' as const, text: '', usage: NO_USAGE, denied: [], error };
    for (const { id } of await store.waitingTurns(sessionId)) {
      if ((await store.endWaitingTurn(sessionId, id, outcome)) === 'held') return false;
    }
    return !(await this.#stored(sessionId)).info.live;
  }

  async #deliver({ info }: StoredSession, call: OwnerCall & { type: 'send' }, signal?: AbortSignal): Promise<void> {
    const { turnId } = call;
    // Each round that does not return has seen the session change hands.
    for (let held = info.live; ; held = (await this.#stored(info.id)).info.live) {
      if (!held && !signal?.aborted) await this.#place(info.id);
      if (signal?.aborted) throw abortedBefore('sent', signal);
      const reply = await this.#ownerCalls.call(info.id, call).catch((error: ReinsError) => {
        if (error.code === 'session_closed') return;
        // The owner may have the turn, and only its id makes a second try safe.
        throw error.code === 'store' || error.code === 'timeout' ? error.with({ uncertain: true, turnId }) : error;
      });
      if (reply || (await this.#sessions().services.store.turn(info.id, turnId))) return;
    }
  }

  /** A new owner may be gone at once. Callers ask until there is one, so a `place` that never gives one has to fail. */
  async #insist(place: Place, sessionId: string): Promise<void> {
    for (let tries = 0; tries < PLACE_TRIES; tries++) {
      await place(sessionId);
      if ((await this.#stored(sessionId)).info.live) return;
    }
    const message = `No runtime took session "${sessionId}". Another session may hold its conversation: close that one first.`;
    throw new ReinsError('session_owned', message);
  }

  async #stored(sessionId: string): Promise<StoredSession> {
    const stored = await this.#sessions().stored(parse(identifier, sessionId, 'session id'));
    if (!stored) throw noSuchSession(sessionId);
    return stored;
  }

  #source(stored: StoredSession): StoredSource {
    return new StoredSource(this.#sessions().services, stored, this.#place);
  }
}
