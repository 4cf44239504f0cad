import { type Budget, ReinsError, type Store } from '../../index.js';
import type { Gates } from './gates.js';

type BudgetStore = NonNullable<Store['budgets']>;

/** The budget of a rig's turns. A test decides what each reading of it finds, and how each raise ends. */
export class RiggedBudget {
  readonly #gates: Gates;
  readonly #real: BudgetStore;
  readonly #isFree: () => boolean;
  #turns = 0;
  /** What the puppet has to have used for the budget to be spent. */
  #limit = 1;
  #finding = 'within';

  constructor({ budgets }: Store, gates: Gates, isFree: () => boolean) {
    this.#real = budgets as BudgetStore;
    this.#gates = gates;
    this.#isFree = isFree;
  }

  get limit(): number {
    return this.#limit;
  }

  /** A new budget for the next turn. */
  next(): Budget {
    this.#turns++;
    return { id: this.#id, tokens: 1, onExceeded: 'ask' };
  }

  /** What the runtime gets in place of the store's budgets. */
  get store(): BudgetStore {
    return {
      spending: (...args) => this.#real.spending(...args),
      list: async () => (this.#finding === 'raised' ? [this.#row(0)] : []),
      raise: () => this.#wait('request.a'),
      open: () => this.#wait('afford').then(() => this.#row(this.#finding === 'ask' ? this.#limit : 0)),
    };
  }

  /** Ends the reading that waits. */
  find(allowance: string): void {
    this.#finding = allowance;
    this.#limit *= 10;
    this.#gates.open(
      'afford',
      allowance === 'refused' ? new ReinsError('store', 'The scripted store failed.') : undefined,
    );
  }

  /** Raises it as another process would, and gives what `budgets.raise` takes to have the runtime notice. */
  raise(): [id: string, to: { tokens: number }] {
    this.#finding = 'raised';
    this.#limit *= 10;
    return [this.#id, { tokens: this.#limit }];
  }

  get #id(): string {
    return `turn-${this.#turns}`;
  }

  async #wait(name: string): Promise<void> {
    if (this.#isFree()) this.raise();
    else if (this.#finding !== 'raised' || name === 'afford') await this.#gates.wait(name);
  }

  #row(tokens: number): Awaited<ReturnType<BudgetStore['list']>>[number] {
    return { name: this.#id, named: { tokens: 1 }, raised: { tokens: this.#limit }, spent: { usd: 0, tokens } };
  }
}
