import type { Request as AgentRequest, Amount, Budget, BudgetInfo, Runtime, UsageQuery, UsageTotal } from '../index.js';
import { absent, HttpError } from './errors.js';
import type { Grant } from './guards.js';
import { OwnNames } from './own-names.js';
import type { BudgetBody } from './schemas.js';

/** A budget that a caller names. Its id is the caller's own, so that nobody can spend or enlarge another's. */
export function ownBudget(grant: Grant, budget: Budget | undefined): Budget | undefined {
  return budget?.id === undefined ? budget : { ...budget, id: new OwnNames(grant).keyOf(budget.id) };
}

/** Budgets and totals as one caller sees them: those that have its owner. It may raise only those that it named itself. */
export class ScopedBudgets {
  readonly #runtime: Runtime;
  readonly #owner: string | undefined;
  readonly #names: OwnNames;

  constructor(runtime: Runtime, grant: Grant) {
    this.#runtime = runtime;
    this.#owner = grant.owner;
    this.#names = new OwnNames(grant);
  }

  async list(): Promise<BudgetBody[]> {
    return (await this.#runtime.budgets.list({ owner: this.#owner })).map((info) => this.#bodyOf(info));
  }

  /** Fails with `not_found`. */
  async get(id: string): Promise<BudgetBody> {
    const found = (await this.list()).filter((budget) => budget.id === id);
    const budget = found.find(({ raisable }) => raisable) ?? found[0];
    if (!budget) throw absent('budget', id);
    return budget;
  }

  async raise(id: string, to: Amount): Promise<BudgetBody> {
    if (!(await this.get(id)).raisable)
      throw new HttpError('forbidden', `The budget "${id}" is the operator's. Ask the operator to raise it.`);
    return this.#bodyOf(await this.#runtime.budgets.raise(this.#names.keyOf(id), to));
  }

  /** Must pass before a client's approval counts, since that of a request to raise a budget does raise it. */
  checkApprovable(request: AgentRequest): void {
    const raise = request.kind === 'approval' ? request.budget : undefined;
    if (!raise || this.#owner === undefined) return;
    if (raise.id === undefined ? raise.scope !== 'agent' : this.#isOwn(raise.id)) return;
    throw new HttpError(
      'forbidden',
      "That budget is the operator's. Ask the operator to raise it, or deny the request.",
    );
  }

  async usage({ agent, budget, ...query }: UsageQuery): Promise<UsageTotal[]> {
    const { owner = this.#owner } = query;
    if (this.#owner !== undefined && owner !== this.#owner) return [];
    // A name means the caller's own agent or budget if that has been used, and otherwise the operator's.
    const meant = async (name: string | undefined, field: 'agent' | 'budget'): Promise<string | undefined> => {
      const key = name && this.#names.keyOf(name);
      return key !== name && (await this.#runtime.usage({ owner, [field]: key })).length > 0 ? key : name;
    };
    const totals = await this.#runtime.usage({
      ...{ ...query, owner },
      agent: await meant(agent, 'agent'),
      budget: await meant(budget, 'budget'),
    });
    return totals.map((total) => ({
      ...total,
      agent: total.agent && this.#names.nameOf(total.agent),
      budget: total.budget && this.#names.nameOf(total.budget),
    }));
  }

  #bodyOf(info: BudgetInfo): BudgetBody {
    return { ...info, id: this.#names.nameOf(info.id), raisable: this.#isOwn(info.id) };
  }

  #isOwn(key: string): boolean {
    return this.#names.keyOf(this.#names.nameOf(key)) === key;
  }
}
