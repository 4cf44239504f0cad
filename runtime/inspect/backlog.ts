import type { StatelyInspectionEvent } from '@statelyai/inspect';

const MAX_RECENT = 5_000;

interface Message {
  event: Pick<StatelyInspectionEvent, 'type' | 'sessionId'>;
  running: boolean;
  text: string;
}

/** What a viewer that comes late is sent first. Memory grows with the running actors only. */
export class Backlog {
  readonly #recent: Message[] = [];
  /** For each actor that was running when the recent messages begin, its definition and its state at that time. */
  readonly #older = new Map<string, Record<string, string>>();

  /** Keeps an event, and returns it as text. */
  add(event: StatelyInspectionEvent): string {
    const { type, sessionId } = event;
    const running = type !== '@xstate.snapshot' || event.snapshot.status === 'active';
    const text = JSON.stringify(event);
    this.#recent.push({ event: { type, sessionId }, running, text });
    if (this.#recent.length > MAX_RECENT) this.#age(this.#recent.shift() as Message);
    return text;
  }

  messages(): string[] {
    return [...[...this.#older.values()].flatMap(Object.values), ...this.#recent.map(({ text }) => text)];
  }

  #age({ event: { type, sessionId }, running, text }: Message): void {
    const kept = type === '@xstate.actor' ? {} : this.#older.get(sessionId);
    if (!running) this.#older.delete(sessionId);
    else if (kept && type !== '@xstate.event') this.#older.set(sessionId, { ...kept, [type]: text });
  }
}
