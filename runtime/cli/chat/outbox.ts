import { ReinsError, type Turn } from '../../index.js';
import type { Span } from '../screen.js';

/** The messages that the person has entered, and that the agent does not have yet. */
export class Outbox {
  /** The turn that a steer goes to. */
  turn?: Turn;
  readonly #queued: string[] = [];
  readonly #steers = new Map<Promise<unknown>, string>();
  /** Where refused steers go instead of the queue, if the queue was taken back while they were pending. */
  #returned?: string[];
  readonly #onChange: () => void;
  readonly #onDoubt: (text: string) => void;
  readonly #onReturn: (texts: string[]) => void;

  /** `onDoubt` gets a steer that the agent may or may not have taken, which is never sent again unasked. */
  constructor(onChange: () => void, onDoubt: (text: string) => void, onReturn: (texts: string[]) => void) {
    this.#onChange = onChange;
    this.#onDoubt = onDoubt;
    this.#onReturn = onReturn;
  }

  get notes(): Span[] {
    return [
      ...[...this.#steers.values()].map((text): Span => [`Sending: ${text}`, 'dim']),
      ...this.#queued.map((text): Span => [`Queued: ${text}`, 'dim']),
    ];
  }

  /** Keeps a message for a turn of its own. */
  queue(text: string): void {
    this.#queued.push(text);
    this.#onChange();
  }

  /** Gives a message to the running turn. If there is none, or it takes no more, the message is queued. */
  steer(text: string): void {
    if (!this.turn) {
      this.queue(text);
      return;
    }
    const sending = this.turn
      .steer(text)
      .catch((error: unknown) =>
        error instanceof ReinsError && !error.uncertain
          ? (this.#returned ?? this.#queued).push(text)
          : this.#onDoubt(text),
      )
      .finally(() => {
        this.#steers.delete(sending);
        if (this.#returned && this.#steers.size === 0) {
          this.#onReturn(this.#returned);
          this.#returned = undefined;
        }
        this.#onChange();
      });
    this.#steers.set(sending, text);
  }

  /** Resolves once each steer has been taken or refused, which the end of their turn sees to. */
  async settled(): Promise<void> {
    await Promise.all(this.#steers.keys());
  }

  takeFirst(): string | undefined {
    return this.#queued.shift();
  }

  takeLast(): string | undefined {
    return this.#queued.pop();
  }

  /** Empties the queue. Pending steers that are refused later go to `onReturn`, in order. */
  takeAll(): string[] {
    if (this.#steers.size > 0) this.#returned ??= [];
    return this.#queued.splice(0);
  }
}
