import type { Observable } from 'rxjs';
import { Serializer } from '../core/async/serializer.js';
import type {
  Dispatcher,
  Prompt,
  ReinsEvent,
  ResultOptions,
  RunResult,
  SessionStatus,
  SessionView,
  StreamOptions,
  TranscriptRow,
  Turn,
  TurnOptions,
} from '../index.js';
import { attending, type Placing } from './attending.js';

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

  /** `suspend` only ends the wait: the turn goes on. */
  run<Output = unknown>(prompt: Prompt, options: TurnOptions<Output> & ResultOptions = {}): Promise<RunResult<Output>> {
    return new Promise((resolve) => {
      // Later calls wait until the turn is stored, and not for its result.
      const send = (sent: () => void): void =>
        resolve(
          attending(this.#placer, options, sent, (watched) => this.#dispatcher.runIn(this.id, prompt, watched)).finally(
            sent,
          ),
        );
      void this.#calls.inOrder(this.id, () => new Promise<void>((sent) => send(() => sent())));
    });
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
