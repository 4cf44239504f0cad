import { ReinsError } from '../../machines/errors.js';
import { type EventDraft, NO_USAGE, type TurnEnd, type TurnInput } from '../../machines/events.js';
import type { SessionDriver } from '../session/session-driver.js';
import { recordOf } from './send.js';
import type { LiveTurn } from './turn-book.js';
import { type AcceptedTurn, type TurnActor, TurnDriver } from './turn-driver.js';
import { closedBeforeTurn } from './turn-error.js';

type Added = { turn: LiveTurn; driver: TurnDriver };

/** The turns of a session that are accepted and have no machine yet, in order. */
export class TurnQueue {
  /** Holds the turns back, while one that has to come first is being made. */
  paused = false;
  /** Whether turns that the agent has not seen stay in the store when the session closes. */
  outlivesSession = false;
  readonly #session: SessionDriver;
  #waiting: TurnDriver[] = [];

  constructor(session: SessionDriver) {
    this.#session = session;
  }

  /** The turn that comes next. */
  get first(): TurnDriver | undefined {
    return this.#waiting[0];
  }

  /** Whether the agent is awake, and has no turn. */
  get isFree(): boolean {
    const snapshot = this.#session.actor.getSnapshot();
    return !this.first && (snapshot.matches({ live: 'idle' }) || snapshot.matches({ live: 'drowsy' }));
  }

  /** Accepts a new turn. */
  add(id: string, given: TurnInput, more: Partial<Pick<AcceptedTurn, 'named' | 'schema'>> = {}): Added {
    const session = this.#session;
    const runPermissions = session.startup.unstoredMode;
    const input = runPermissions ? { ...given, runPermissions } : given;
    const seq = session.journal.append(id, { type: 'turn.queued', data: recordOf(session, input) });
    const added = this.restore({ id, seq, input, named: false, ...more });
    this.advance();
    return added;
  }

  /** Takes a turn that the journal has already. One that continues an interrupted turn goes first. */
  restore(accepted: AcceptedTurn): Added {
    const session = this.#session;
    const { id, seq, input } = accepted;
    const driver = new TurnDriver(session, accepted);
    this.#waiting.splice(input.continues ? 0 : this.#waiting.length, 0, driver);
    const turn = session.turns.add(
      { id, seq, input: recordOf(session, input) },
      {
        cancel: () => (this.#drop(driver, 'cancelled') ? session.journal.synced().then(() => true) : driver.cancel()),
        steer: (text) => driver.steer(text),
      },
    );
    return { turn, driver };
  }

  /** Offers the first turn to the session's machine. */
  advance(): void {
    const { first } = this;
    const snapshot = this.#session.actor.getSnapshot();
    if (!first || this.paused || snapshot.matches({ live: 'starting' })) return;
    const { named, input } = first.accepted;
    if (input.redacted) {
      const message =
        'The prompt held a credential, which is not stored, so it could not be sent after a restart. Send it again.';
      this.#drop(first, 'failed', new ReinsError('invalid_options', message));
      this.advance();
      return;
    }
    const event = { type: 'send', named, timeoutMs: input.timeoutMs, byAgent: input.origin === 'agent' } as const;
    if (!snapshot.can(event)) return;
    // The turn's machine reads its driver's clock as it is made, before any of its actions run.
    this.#session.turn = first;
    this.#session.tell(event);
  }

  /** Gives the first turn the machine that its session has invoked for it. */
  begin(actor: TurnActor): void {
    this.#waiting.shift()?.attach(actor);
  }

  /** Refuses the turns whose write has failed and that must not run unstored. */
  refuseUnstored(error: ReinsError, all: boolean): void {
    const { journal, turns } = this.#session;
    for (const driver of [...this.#waiting]) {
      const { id, seq, named } = driver.accepted;
      if (!(named || all) || journal.isPublished(seq)) continue;
      const retracted = journal.retract(seq);
      turns.refuse(id, error, retracted);
      if (retracted) this.#remove(driver);
      else this.#drop(driver, 'failed', error);
    }
  }

  /** Ends every waiting turn, as failed if the session is retired, or leaves it for the session's next owner. */
  end(retirement: ReinsError | undefined): void {
    const closed = closedBeforeTurn();
    for (const driver of [...this.#waiting]) {
      if (retirement) this.#drop(driver, 'failed', retirement);
      else if (!this.outlivesSession) this.#drop(driver, 'interrupted', closed);
      else if (this.#remove(driver)) this.#session.turns.leave(driver.id, this.#session.id);
    }
  }

  #drop(driver: TurnDriver, status: TurnEnd, error?: ReinsError): boolean {
    if (!this.#remove(driver)) return false;
    const data = { status, text: '', usage: NO_USAGE, denied: [], ...(error && { error: error.toJSON() }) };
    driver.publish({ type: `turn.${status}`, data } as EventDraft);
    return true;
  }

  #remove(driver: TurnDriver): boolean {
    const index = this.#waiting.indexOf(driver);
    if (index === -1) return false;
    this.#waiting.splice(index, 1);
    driver.abandon();
    return true;
  }
}
