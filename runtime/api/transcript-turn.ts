import { isTerminal, type ReinsEvent } from '../../machines/contract/index.js';
import type { RowOf, TranscriptRow } from './transcript-rows.js';

/** The rows of an open turn that its later events change: its prompt, its steers and its wait for a limit. */
export class OpenTurn {
  readonly prompt: RowOf<'prompt'>;
  readonly #steers: RowOf<'steer'>[] = [];
  /** How many of those came before the model's latest row. */
  #answered = 0;
  #limit?: RowOf<'limit'>;

  constructor(prompt: RowOf<'prompt'>) {
    this.prompt = prompt;
  }

  /** Takes note of a new row of the turn. */
  keep(row: TranscriptRow): void {
    if (row.type === 'steer') this.#steers.push(row);
    else if (row.type === 'limit') this.#limit = row;
    else if (['message', 'thinking', 'tool'].includes(row.type) && !row.parentToolCallId)
      this.#answered = this.#steers.length;
  }

  /** Marks the rows with what an event of the turn says of them. */
  hear(event: ReinsEvent): void {
    const { type, at } = event;
    if (type === 'turn.started') delete this.prompt.status;
    if (this.#limit && (['turn.started', 'turn.resumed', 'turn.postponed'].includes(type) || isTerminal(event)))
      this.#limit.endedAt ??= at;
    // The turn quotes its steers when it goes on.
    if (type === 'turn.resumed') for (const steer of this.#steers) delete steer.status;
    if (event.type === 'warning' && event.data.code === 'steer_dropped')
      for (const steer of this.#steers.slice(-(event.data.count ?? 1))) steer.status = 'dropped';
    if (!isTerminal(event)) return;
    if (this.prompt.status && !event.data.error?.uncertain) this.prompt.status = 'unsent';
    else delete this.prompt.status;
    if (type !== 'turn.completed')
      for (const steer of this.#steers.slice(this.#answered)) steer.status ??= 'unanswered';
  }
}
