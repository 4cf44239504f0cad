import { ReinsError, type Turn } from '../../index.js';
import type { Span } from '../screen.js';

/** The messages that the person has entered, and that the agent does not have yet. */
export class Outbox {
  /** The turn that a steer goes to. */
  turn?: Turn;
  readonly #queued: string[] = [];
  readonly #steers = new Map<Promise<void>, string>();
  readonly #onChange: () => void;
  readonly #onDoubt: (text: string) => void;

  /** `onDoubt` gets a steer that the agent may or may not have taken, which is never sent again unasked. */
  constructor(onChange: () => void, onDoubt: (text: string) => void) {
    this.#onChange = onChange;
    this.#onDoubt = onDoubt;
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
        error instanceof ReinsError && !error.uncertain ? this.queue(text) : this.#onDoubt(text),
      )
      .finally(() => {
        this.#steers.delete(sending);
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

  takeAll(): string[] {
    return this.#queued.splice(0);
  }
}
