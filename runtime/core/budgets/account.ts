import {
  type Amount,
  type Budget,
  type BudgetRaise,
  type BudgetScope,
  UNITS,
} from '../../../machines/contract/index.js';
import type { BudgetNaming, StoredBudget } from '../../../store/budget-store.js';
import { defined } from '../options/parse.js';

/** Who names a budget. */
interface Namer {
  scope: BudgetScope;
  sessionId: string;
  /** The first turn of the work that a turn's budget covers. */
  turnId?: string;
  owner?: string;
}

/** Sums of binary fractions fall a hair short of the limit that they have reached. */
const HAIR = 1e-9;

/** One budget, as far as one of those who name it knows. The store may be ahead of this, and this of the store. */
export class Account {
  readonly budget: Budget;
  readonly scope: BudgetScope;
  readonly naming: BudgetNaming;
  readonly #state: Pick<StoredBudget, 'named' | 'raised' | 'spent'>;

  constructor(budget: Budget, { scope, sessionId, turnId, owner }: Namer) {
    const { id, usd, tokens } = budget;
    const limit = defined({ usd, tokens });
    // No id has a line break.
    const own = { name: [scope, sessionId, turnId].join('\n'), sessionId };
    this.budget = budget;
    this.scope = scope;
    this.naming = { ...(id === undefined ? own : { name: id }), owner, limit };
    this.#state = { named: limit, raised: {}, spent: { usd: 0, tokens: 0 } };
  }

  get limit(): Amount {
    return limitOf(this.#state);
  }

  get spent(): StoredBudget['spent'] {
    return { ...this.#state.spent };
  }

  /** The units in which it is spent. */
  get exhausted(): (keyof Amount)[] {
    const { limit, spent } = this;
    return UNITS.filter((unit) => spent[unit] + HAIR >= (limit[unit] ?? Number.POSITIVE_INFINITY));
  }

  get isSpent(): boolean {
    return this.exhausted.length > 0;
  }

  /** Each approval allows as much again as the budget was named with. */
  get proposal(): BudgetRaise {
    const { budget, scope, limit, spent } = this;
    const raised = this.exhausted.map((unit) => [unit, tidy(spent[unit] + (this.#state.named[unit] ?? 0))]);
    const wasRaised = UNITS.some((unit) => limit[unit] !== this.#state.named[unit]) || undefined;
    return defined({ id: budget.id, scope, limit, spent, raiseTo: Object.fromEntries(raised), wasRaised });
  }

  add(used: StoredBudget['spent']): void {
    for (const unit of UNITS) this.#state.spent[unit] += used[unit];
  }

  raise(to: Amount): void {
    for (const unit of UNITS) this.#state.raised[unit] = Math.max(this.#state.raised[unit] ?? 0, to[unit] ?? 0);
  }

  /** Takes what the store has. The limits that it was given itself count over those that others have named. */
  merge({ named, raised, spent }: StoredBudget): void {
    this.#state.named = { ...named, ...this.naming.limit };
    this.raise(raised);
    for (const unit of UNITS) this.#state.spent[unit] = Math.max(this.#state.spent[unit], spent[unit]);
  }
}

/** A budget's limits: as named, unless they were raised higher. */
export function limitOf({ named, raised }: Pick<StoredBudget, 'named' | 'raised'>): Amount {
  const limited = UNITS.filter((unit) => named[unit] !== undefined);
  return Object.fromEntries(limited.map((unit) => [unit, Math.max(named[unit] ?? 0, raised[unit] ?? 0)]));
}

function tidy(value: number): number {
  return Number(value.toPrecision(12));
}
