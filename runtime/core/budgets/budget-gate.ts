import type { AnyActorRef } from 'xstate';
import type { BudgetReading, TurnEvent } from '../../../machines/charts/turn-types.js';
import { type Auth, type BudgetRaise, ReinsError, type Reply } from '../../../machines/contract/index.js';
import type { TurnRequests } from '../requests/turn-requests.js';
import { planNote, raiseAsk } from './budget-words.js';
import type { TurnBudgets } from './turn-budgets.js';

/** What a gate needs of its turn. */
interface GatedTurn {
  readonly budgets: TurnBudgets;
  readonly requests: TurnRequests;
  tell(event: TurnEvent): void;
  requestActor(requestId: string): AnyActorRef | undefined;
  noteFailure(error: ReinsError | undefined): void;
  warn(code: string, message: string): void;
}

/** The effects by which a turn's budgets reach its machine, and a request to raise one reaches them. */
export class BudgetGate {
  readonly #turn: GatedTurn;
  readonly #auth: Auth;
  #asked?: { id: string; raise: BudgetRaise };
  #hasWarned = false;

  constructor(turn: GatedTurn, auth: Auth) {
    this.#turn = turn;
    this.#auth = auth;
  }

  /** The step `afford`. It never rejects. */
  async afford(parkable: boolean, signal: AbortSignal): Promise<BudgetReading> {
    const turn = this.#turn;
    // What an agent says when it is stopped for a budget is not why the turn ends.
    turn.noteFailure(undefined);
    try {
      const raise = await turn.budgets.read(signal);
      this.#warnOfPlan();
      if (!raise) return { allowance: 'within' };
      const request = turn.requests.addOwn(raiseAsk(raise, this.#auth));
      this.#asked = { id: request.id, raise };
      return { allowance: 'ask', ...request, parkable };
    } catch (error) {
      turn.noteFailure(ReinsError.wrap(error, 'store', 'The budget could not be read').with({ uncertain: false }));
      return { allowance: 'refused' };
    }
  }

  /** Stops an agent whose budget is spent, and withdraws a request that a raise from elsewhere has made needless. */
  notice(): void {
    const turn = this.#turn;
    const asked = this.#asked;
    if (turn.budgets.mustStop) turn.tell({ type: 'budget.spent' });
    const request = asked && !turn.budgets.needs(asked.raise) ? turn.requestActor(asked.id) : undefined;
    // A response that is on its way may be the very raise.
    if (request?.getSnapshot().hasTag('waitsOnPerson')) request.send({ type: 'agent.withdrew' });
  }

  /** Takes the response to a request, if that is its own. A raise can be repeated, so its failure is never uncertain. */
  answer(requestId: string, reply: Reply): Promise<void> | undefined {
    if (this.#asked?.id !== requestId) return undefined;
    return this.#turn.budgets.answer(this.#asked.raise, reply).catch((error: unknown) => {
      throw ReinsError.wrap(error, 'store', 'The budget could not be raised').with({ uncertain: false });
    });
  }

  #warnOfPlan(): void {
    const note = this.#auth !== 'inherit' && planNote(this.#auth);
    if (note && this.#turn.budgets.countsDollars && !this.#hasWarned) this.#turn.warn('plan_dollars', note.trim());
    this.#hasWarned = true;
  }
}
