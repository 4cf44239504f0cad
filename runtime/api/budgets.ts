import { z } from 'zod';
import { type Amount, ReinsError, UNITS } from '../../machines/contract/index.js';
import type { StoredBudget } from '../../store/budget-store.js';
import { limitOf } from '../core/budgets/account.js';
import type { SharedBudgets } from '../core/budgets/shared-budgets.js';
import { amount } from '../core/options/budget-options.js';
import { defined, identifier, parse } from '../core/options/parse.js';

/** Where a budget with an id stands. */
export interface BudgetInfo {
  id: string;
  /** That of the agent or the session that first named it. */
  owner?: string;
  limit: Amount;
  spent: { usd: number; tokens: number };
}

const filter = z.strictObject({ owner: identifier.optional() });
const raise = amount.refine(({ usd, tokens }) => (usd ?? tokens) !== undefined, 'expected "usd" or "tokens"');

/** The budgets that have an id. One exists from the first turn that names it. */
export class Budgets {
  readonly #service: () => SharedBudgets;

  /** `service` throws once the runtime is closed. */
  constructor(service: () => SharedBudgets) {
    this.#service = service;
  }

  /** Lists the shared budgets in the order of their ids: all of them, or those of one `owner`. */
  async list(given: { owner?: string | undefined } = {}): Promise<BudgetInfo[]> {
    return (
      await this.#service()
        .requireStore()
        .list(parse(filter, given, 'filter'))
    ).map(infoOf);
  }

  /** Gives a budget's limit and what it has spent. Fails with `not_found`. */
  async get(id: string): Promise<BudgetInfo> {
    const ids = [parse(identifier, id, 'budget id')];
    const [stored] = await this.#service().requireStore().list({ ids });
    if (stored) return infoOf(stored);
    throw new ReinsError('not_found', `There is no budget "${id}". One exists from the first turn that names it.`);
  }

  /** Sets a higher limit, for all that name the budget now or later. Turns that wait for a raise go on. */
  async raise(id: string, given: Amount): Promise<BudgetInfo> {
    const to = parse(raise, given, 'raise');
    const { limit } = await this.get(id);
    const lowered = UNITS.find(
      (unit) => (to[unit] ?? Number.POSITIVE_INFINITY) < (limit[unit] ?? Number.POSITIVE_INFINITY),
    );
    if (lowered) {
      const now = limit[lowered] === undefined ? 'has no limit' : `has a limit of ${limit[lowered]}`;
      throw new ReinsError(
        'invalid_options',
        `Budget "${id}" ${now} in "${lowered}", so ${to[lowered]} would lower it.`,
      );
    }
    await this.#service().requireStore().raise(id, to);
    await this.#service().refresh();
    return this.get(id);
  }
}

function infoOf(stored: StoredBudget): BudgetInfo {
  return defined({ id: stored.name, owner: stored.owner, limit: limitOf(stored), spent: stored.spent });
}
