import type { Observable } from 'rxjs';
import { Serializer } from '../core/async/serializer.js';
import type {
  Dispatcher,
  Prompt,
  ReinsEvent,
  SessionStatus,
  SessionView,
  StreamOptions,
  TranscriptRow,
  Turn,
  TurnOptions,
} from '../index.js';
import type { Placement } from './protocol.js';

/** What a client needs of Temporal. It names none of Temporal's types, which a user may not have installed. */
export interface Placing {
  place(sessionId: string, placement?: Placement): Promise<void>;
  attend(sessionId: string, turnId: string): Promise<void>;
  closed(sessionId: string): Promise<void>;
}

/** A session on whichever worker holds it. Each member is as `Session`'s. */
export class ClusterSession {
  readonly id: string;
  readonly #view: SessionView;
  readonly #dispatcher: Dispatcher;
  readonly #placer: Placing;
  readonly #calls = new Serializer();

  constructor(view: SessionView, dispatcher: Dispatcher, placer: Placing) {
    this.id = view.id;
    this.#view = view;
    this.#dispatcher = dispatcher;
    this.#placer = placer;
  }

  /** As of this handle's latest read of events. */
  get status(): SessionStatus {
    return this.#view.status;
  }

  /** Resolves once the turn is stored. If no worker holds the session, one opens it first. */
  async send<Output = unknown>(prompt: Prompt, options?: TurnOptions<Output>): Promise<Turn<Output>> {
    const turn = await this.#calls.inOrder(this.id, () => this.#dispatcher.send(this.id, prompt, options));
    await this.#placer.attend(this.id, turn.id);
    return turn;
  }

  turn(id: string): Promise<Turn> {
    return this.#view.turn(id);
  }

  events(options?: StreamOptions): AsyncIterableIterator<ReinsEvent> {
    return this.#view.events(options);
  }

  observe(options?: StreamOptions): Observable<ReinsEvent> {
    return this.#view.observe(options);
  }

  transcript(): Promise<TranscriptRow[]> {
    return this.#view.transcript();
  }

  /** Frees its place on its worker. A later `send` opens it again. */
  async close(options?: { force?: boolean }): Promise<void> {
    await this.#calls.inOrder(this.id, () => this.#dispatcher.close(this.id, options));
    await this.#placer.closed(this.id);
  }
}
