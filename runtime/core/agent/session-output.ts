import { type AgentEvent, type AgentEventData, messageOf, type ReinsEvent } from '../../../machines/contract/index.js';
import type { Charge } from '../../../store/budget-store.js';
import type { Journal } from '../../../store/journal/journal.js';
import type { Secrets } from '../session/secrets.js';
import { safeEvent } from './safe-event.js';

/** An agent's chatter during its handshake is kept up to this many events. */
const MAX_EARLY_EVENTS = 100;

/** Publishes an agent's events that belong to no turn. Those of a launch wait for its `session.ready`. */
export class SessionOutput {
  readonly #journal: Pick<Journal, 'append'>;
  readonly #secrets: Secrets;
  #early?: AgentEvent[];

  constructor(journal: Pick<Journal, 'append'>, secrets: Secrets) {
    this.#journal = journal;
    this.#secrets = secrets;
  }

  get isHolding(): boolean {
    return this.#early !== undefined;
  }

  /** Keeps all events back until `ready`. */
  hold(): void {
    this.#early = [];
  }

  /** Publishes `session.ready`, and then what has waited for it. */
  ready(data: ReinsEvent<'session.ready'>['data']): void {
    const early = this.#early ?? [];
    this.#early = undefined;
    this.#journal.append(null, { type: 'session.ready', data });
    for (const event of early) this.emit(event);
  }

  emit(given: AgentEvent, charge?: Charge): void {
    const { type } = given;
    try {
      const event = safeEvent(given, this.#secrets.redact);
      if (!this.#early) this.#journal.append(null, event, charge);
      else if (this.#early.length < MAX_EARLY_EVENTS) this.#early.push(event);
    } catch (error) {
      this.warn({ code: 'bad_event', message: `The adapter's "${type}" event was dropped: ${messageOf(error)}` });
    }
  }

  warn(data: AgentEventData['warning'] | undefined): void {
    if (data) this.emit({ type: 'warning', data });
  }
}
