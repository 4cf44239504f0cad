import { randomUUID } from 'node:crypto';
import type { Adapter, ReinsError, Rewind } from '../../machines/contract/index.js';
import { noSuchSession, refuseAsk } from '../../store/errors.js';
import type { StoredSession } from '../../store/store.js';
import { whileWanted } from '../core/async/on-abort.js';
import type { TurnSource } from '../core/events/sources.js';
import { StoredSource } from '../core/events/stored-source.js';
import type { RewindOptions } from '../core/options/rewind-options.js';
import type { PreparedTurn } from '../core/options/turn-options.js';
import type { LiveSessions } from '../core/session/live-sessions.js';
import type { Located, OwnerCall, RemoteForkOptions } from '../core/session/owner-calls.js';
import { abortedBefore } from '../core/turns/turn-error.js';
import { refuseOtherInput } from '../core/turns/turn-input.js';
import { outcomeOfUnowned } from '../core/turns/waiting-turn.js';
import { Turn } from './turn.js';

/** One session, reached through the store. `place` has some other runtime hold it. */
export class RemoteSession {
  readonly id: string;
  readonly #sessions: () => LiveSessions;
  readonly #place: () => Promise<void>;
  /** Any of these ends its reads, and its waits for an owner, with its reason. */
  readonly #until: AbortSignal[];
  #placing?: Promise<void>;

  constructor(id: string, sessions: () => LiveSessions, place: () => Promise<void>, until: AbortSignal[] = []) {
    this.id = id;
    this.#sessions = sessions;
    this.#place = place;
    this.#until = until;
  }

  /** Fails with `not_found`. */
  async stored(): Promise<StoredSession> {
    const stored = await this.#sessions().stored(this.id);
    if (!stored) throw noSuchSession(this.id);
    return stored;
  }

  /** The adapter of its kind, which checks its turns. */
  async adapter(): Promise<Adapter> {
    const stored = await this.stored();
    return this.#sessions().adapterOf(stored.info.agent, stored);
  }

  /** Its events and turns, which follow a queued turn from one owner to the next. */
  async source(): Promise<StoredSource> {
    return new StoredSource(this.#sessions().services, await this.stored(), () => this.place(), this.#until);
  }

  /** Has an owner accept a turn, unless the store has it already. `run` is the key of the opening that it needs. */
  async send<Output>(prepared: PreparedTurn, run?: string): Promise<Turn<Output>> {
    // With an id, the turn can be offered to a second owner when the first is lost without an answer.
    const { id: turnId = randomUUID(), input, schema, signal, whenBusy } = prepared;
    const known = await this.#sessions().services.store.turn(this.id, turnId);
    if (known && !known.input.redacted) refuseOtherInput(turnId, known.input, input);
    if (!known) {
      const isDone = async (): Promise<boolean> => Boolean(await this.#sessions().services.store.turn(this.id, turnId));
      await this.#deliver({ type: 'send', turnId, input, whenBusy, run }, isDone, signal);
    }
    const source = await this.source();
    return new Turn<Output>(source, (await source.findTurn(turnId)) as TurnSource, schema);
  }

  /** Has an owner rewind it. A second owner gives the result of a rewind that the first has made. */
  async rewind(turnId: string, { id = randomUUID(), ...options }: RewindOptions): Promise<Rewind> {
    return (await this.#deliver({ type: 'rewind', turnId, options: { ...options, id } })) as Rewind;
  }

  /** Has an owner fork it, and gives the id of the fork. */
  async fork({ id = randomUUID(), ...options }: RemoteForkOptions): Promise<string> {
    const isDone = async (): Promise<boolean> => Boolean(await this.#sessions().stored(id));
    await this.#deliver({ type: 'fork', options: { ...options, id } }, isDone);
    return id;
  }

  async setModel(model: string): Promise<void> {
    await this.#deliver({ type: 'setModel', model });
  }

  /** Resolves once some runtime holds it. */
  place(signal?: AbortSignal): Promise<void> {
    const sessions = this.#sessions();
    return sessions.services.ownerCalls.deliver(async () =>
      (await sessions.stored(this.id))?.info.live ? { value: undefined } : this.#unheld(signal),
    );
  }

  /** Of a session that nobody holds, `force` ends the queued turns, and nothing else is left to do. */
  async close(force: boolean): Promise<void> {
    await this.#sessions().services.ownerCalls.deliver(async () => {
      const { info } = await this.stored();
      refuseAsk(info);
      if (info.live) return { sessionId: this.id, call: { type: 'close', force } };
      return !force || (await this.#interruptQueued()) ? { value: undefined } : 'moved';
    });
  }

  /** False if the session has found an owner, which must then be asked. */
  async #interruptQueued(): Promise<boolean> {
    const { store } = this.#sessions().services;
    for (const { id, postponed } of await store.waitingTurns(this.id)) {
      if ((await store.endWaitingTurn(this.id, id, outcomeOfUnowned('close', postponed?.started))) === 'held')
        return false;
    }
    return !(await this.stored()).info.live;
  }

  /** Has the session placed if need be. `isDone` says whether an owner that was lost has carried the call out. */
  async #deliver(call: OwnerCall, isDone?: () => Promise<boolean>, signal?: AbortSignal): Promise<unknown> {
    const { turnId, run } = call.type === 'send' ? call : {};
    let isOffered = false;
    const locate = async (): Promise<Located<unknown>> => {
      if (isOffered && (await isDone?.())) return { value: true };
      // The session of a `run` is not stored until it is placed.
      const { info } = (run ? await this.#sessions().stored(this.id) : await this.stored()) ?? {};
      if (!info?.live) return this.#unheld(signal);
      if (signal?.aborted) throw abortedBefore('sent', signal);
      for (const until of this.#until) until.throwIfAborted();
      isOffered = true;
      // An owner that closes as a call reaches it has not taken that.
      return { sessionId: this.id, call, notTaken: 'session_closed' };
    };
    const { ownerCalls } = this.#sessions().services;
    return ownerCalls.deliver(locate).catch((error: ReinsError) => {
      // An owner may have the call, and only its id makes a second try safe.
      const isOpen = isOffered && (error.code === 'store' || error.code === 'timeout');
      throw isOpen ? error.with({ uncertain: true, turnId }) : error;
    });
  }

  /** Those that find it without an owner at the same moment share one placement. */
  #unheld(signal: AbortSignal | undefined): Located<never> {
    const shared = (): Promise<void> => {
      this.#placing ??= this.#place().finally(() => {
        this.#placing = undefined;
      });
      return this.#placing;
    };
    const place = (): Promise<void> =>
      whileWanted([signal, ...this.#until], shared).catch((error: unknown) => {
        throw signal?.aborted ? abortedBefore('sent', signal) : error;
      });
    return { sessionId: this.id, place };
  }
}
