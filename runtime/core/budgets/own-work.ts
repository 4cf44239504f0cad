import type { AgentEvent, Connection, TurnInput } from '../../../machines/contract/index.js';
import type { Charge } from '../../../store/budget-store.js';
import { defined } from '../options/parse.js';
import { TurnBudgets, type TurnBudgetsParts } from './turn-budgets.js';

/** What own work needs of the session's latest turn. */
interface LatestTurn {
  readonly id: string;
  readonly accepted: { input: TurnInput };
  readonly budgets: TurnBudgets;
  readonly signal: AbortSignal;
  hasTag(tag: string): boolean;
}

/** What own work needs of its agent. */
export interface WorkingAgent {
  /** Publishes an event that belongs to no turn. */
  emit(event: AgentEvent, charge?: Charge): void;
  use(call: (connection: Connection) => Promise<void>): Promise<void>;
}

interface OwnWorkParts {
  agent: WorkingAgent;
  budgets: Omit<TurnBudgetsParts, 'input' | 'notice' | 'turnId'>;
  latest(): LatestTurn | undefined;
}

const INPUT: TurnInput = { prompt: '', origin: 'agent' };

/**
 * What an agent spends on work that it began by itself, until the session is free to make that a turn. It is held to the
 * budgets of the session's latest turn, as it follows from that turn's prompt or an earlier one.
 */
export class OwnWork {
  /** The turn that the work becomes takes these over. */
  readonly budgets: TurnBudgets;
  readonly #parts: OwnWorkParts;
  #isStopped = false;

  constructor(parts: OwnWorkParts) {
    this.#parts = parts;
    this.budgets = new TurnBudgets({ ...parts.budgets, turnId: '', input: INPUT, notice: () => this.#notice() });
    this.#follow();
    this.budgets.lookUp();
  }

  get isBudgeted(): boolean {
    return this.budgets.isBudgeted || this.#parts.latest()?.budgets.isBudgeted === true;
  }

  /** The input of the turn that it becomes. That names the budget, so that a turn which continues it shares that too. */
  takeInput(): TurnInput {
    const latest = this.#follow();
    const { budget, firstTurnId = latest?.id } = latest?.accepted.input ?? {};
    return defined({ ...INPUT, budget, firstTurnId: budget && firstTurnId });
  }

  count({ step, ...event }: Extract<AgentEvent, { type: 'usage' }>): void {
    this.#follow();
    this.budgets.count(event.data, step, (data, charge) => this.#parts.agent.emit({ ...event, data }, charge));
  }

  /** See `AgentTurn.beforeStep`. */
  mayStep(): boolean {
    this.#notice();
    return !this.#isStopped;
  }

  /** The work has ended with no turn, so nothing that its budgets learn now may stop other work. */
  end(): void {
    this.#isStopped = true;
  }

  /** A turn whose prompt is out is stopped by its own chart, and that ends this work too. */
  #notice(): void {
    if (this.#isStopped) return;
    const latest = this.#follow();
    if (!this.budgets.mustStop) return;
    this.#isStopped = true;
    if (latest?.hasTag('hearsAgent') && !latest.signal.aborted && latest.budgets.mustStop) latest.budgets.notice();
    // An agent that does not get this stays held.
    else this.#parts.agent.use((connection) => connection.cancel()).catch(() => {});
  }

  #follow(): LatestTurn | undefined {
    const latest = this.#parts.latest();
    if (latest) this.budgets.shareWith(latest.budgets);
    return latest;
  }
}
