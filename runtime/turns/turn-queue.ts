import type { ReinsError } from '../../machines/errors.js';
import { NO_USAGE, type OutcomeData, type TurnInput } from '../../machines/events.js';
import type { Schema } from '../schema/compile-schema.js';
import type { SessionDriver } from '../session/session-driver.js';
import type { LiveTurn } from './turn-book.js';
import { type AcceptedTurn, type TurnActor, TurnDriver } from './turn-driver.js';

/** The turns of a session that are accepted and have no machine yet, in order. */
export class TurnQueue {
  readonly #session: SessionDriver;
  #waiting: TurnDriver[] = [];

  constructor(session: SessionDriver) {
    this.#session = session;
  }

  /** The turn that comes next. */
  get first(): TurnDriver | undefined {
    return this.#waiting[0];
  }

  /** Whether a turn would start at once. */
  get isFree(): boolean {
    return !this.first && this.#session.actor.getSnapshot().matches({ live: 'idle' });
  }

  /** Accepts a new turn. */
  add(
    id: string,
    input: TurnInput,
    more: { named?: boolean; schema?: Schema } = {},
  ): { turn: LiveTurn; driver: TurnDriver } {
    const session = this.#session;
    const seq = session.journal.append(id, { type: 'turn.queued', data: session.redact(input) });
    const added = this.restore({ id, seq, input, named: false, ...more });
    this.advance();
    return added;
  }

  /** Takes a turn that the store has already. */
  restore(accepted: AcceptedTurn): { turn: LiveTurn; driver: TurnDriver } {
    const session = this.#session;
    const { id, seq, input } = accepted;
    const driver = new TurnDriver(session, accepted);
    this.#waiting.push(driver);
    const turn = session.turns.add(
      { id, seq, input: session.redact(input) },
      { cancel: () => this.#drop(driver, 'cancelled') || driver.cancel(), steer: (text) => driver.steer(text) },
    );
    return { turn, driver };
  }

  /** Offers the first turn to the session's machine. */
  advance(): void {
    const { first } = this;
    if (!first) return;
    const { named, input } = first.accepted;
    const event = { type: 'send', named, timeoutMs: input.timeoutMs, byAgent: input.origin === 'agent' } as const;
    if (!this.#session.actor.getSnapshot().can(event)) return;
    // The turn's machine reads its driver's clock as it is made, before any of its actions run.
    this.#session.turn = first;
    this.#session.tell(event);
  }

  /** Gives the first turn the machine that its session has invoked for it. */
  begin(actor: TurnActor): void {
    this.#waiting.shift()?.attach(actor);
  }

  /** Ends every waiting turn, none of which the agent has seen. */
  clear(status: 'failed' | 'interrupted', error: ReinsError): void {
    for (const driver of [...this.#waiting]) this.#drop(driver, status, error);
  }

  #drop(driver: TurnDriver, status: OutcomeData['status'], error?: ReinsError): boolean {
    if (!this.#waiting.includes(driver)) return false;
    this.#waiting = this.#waiting.filter((other) => other !== driver);
    driver.abandon();
    const data = { status, text: '', usage: NO_USAGE, denied: [], ...(error && { error: error.toJSON() }) };
    driver.publish({ type: `turn.${status}`, data } as Parameters<TurnDriver['publish']>[0]);
    return true;
  }
}
