import { plainName } from '../../../adapters/shared/plain-name.js';
import { NO_USAGE, type Usage, type UsageStep } from '../../../machines/contract/index.js';
import type { Spending } from '../../../store/budget-store.js';
import { costOf, type Price, type Prices } from './prices.js';

/** A turn's model as the caller named it, and as the agent knows it. Either may be unknown. */
export interface TurnModel {
  given?: string;
  resolved?: string;
}

/** Turns a turn's running totals into what each report adds, and prices that. */
export class SpendMeter {
  /** The turn's usage so far. */
  usage: Usage = NO_USAGE;
  readonly #prices: Prices;
  readonly #model: () => TurnModel;
  /** Whether the built-in prices apply beside the caller's. */
  readonly #usesBuiltIn: (hasReportedCost: boolean) => boolean;
  /** The most that has been reported. */
  readonly #counted = { ...NO_USAGE, costUsd: 0 };
  /** The models beside the turn's that have used tokens, such as a sub-agent's. */
  readonly #otherModels = new Set<string>();
  /** The name under which the first step was answered. That step is the turn's own, but a gateway may rename its model. */
  #answersAs?: string;
  #hasReportedCost = false;
  #estimate = 0;
  #charged = 0;
  /** An agent may report a step's output after its input. */
  #stepInput = 0;

  constructor(prices: Prices, model: () => TurnModel, usesBuiltIn: (hasReportedCost: boolean) => boolean) {
    this.#prices = prices;
    this.#model = model;
    this.#usesBuiltIn = usesBuiltIn;
  }

  /** The name under which the turn's model is totalled. It is empty if nobody knows it. */
  get model(): string {
    const { given, resolved } = this.#model();
    return resolved ?? given ?? '';
  }

  get hasPrice(): boolean {
    return this.#priceOf(this.model) !== undefined;
  }

  /** A model beside the turn's that has used tokens, and has no price. */
  get unpricedOther(): string | undefined {
    return [...this.#otherModels].find((model) => !this.#priceOf(model));
  }

  /** Takes a total that has been charged already. */
  startFrom(usage: Usage): void {
    this.usage = usage;
    this.#estimate = this.#charged = Object.assign(this.#counted, usage).costUsd;
  }

  /** Takes the turn's total, as the agent has it. Gives what is new, if anything. */
  add(total: Usage, step: UsageStep = {}): (Spending & { model: string }) | undefined {
    const inputTokens = this.#growth(total, 'inputTokens');
    const tokens = {
      inputTokens,
      outputTokens: this.#growth(total, 'outputTokens'),
      cachedInputTokens: this.#growth(total, 'cachedInputTokens'),
      cacheWriteTokens: Math.min(inputTokens, count(step.cacheWriteTokens)),
    };
    if (this.#growth(total, 'costUsd') > 0) this.#hasReportedCost = true;
    this.#stepInput = inputTokens || this.#stepInput;
    const model = step.model && plainName(step.model) !== plainName(this.model) ? step.model : this.model;
    if (inputTokens + tokens.outputTokens > 0) {
      this.#answersAs ??= model;
      if (model !== this.model) this.#otherModels.add(model);
    }
    const price = this.#priceOf(model);
    if (price) this.#estimate += costOf(tokens, price);
    // An agent knows of fees that no token count shows. But it does not know the caller's prices.
    const cost = Math.max(this.#charged, this.#estimate, this.#ownPrice ? 0 : this.#counted.costUsd);
    const costUsd = cost - this.#charged;
    this.#charged = cost;
    this.usage = this.#estimate > 0 || price ? { ...total, costUsd: cost } : total;
    if (inputTokens + tokens.outputTokens + costUsd === 0) return undefined;
    return { ...tokens, costUsd, isPriced: price !== undefined, model };
  }

  get #ownPrice(): Price | undefined {
    return this.#prices.own(this.#model().given ?? '') ?? this.#prices.own(this.model);
  }

  #priceOf(model: string): Price | undefined {
    const own = model === this.model ? this.#ownPrice : this.#prices.own(model);
    const price =
      own ?? (this.#usesBuiltIn(this.#hasReportedCost) ? this.#prices.builtIn(model, this.#stepInput) : undefined);
    return price ?? (model === this.#answersAs && model !== this.model ? this.#priceOf(this.model) : undefined);
  }

  #growth(total: Usage, field: keyof Usage): number {
    const growth = Math.max(0, count(total[field]) - this.#counted[field]);
    this.#counted[field] += growth;
    return growth;
  }
}

/** A value that is no count would spoil a budget that others share. */
function count(value: unknown): number {
  return Number.isFinite(value) ? Math.min(Math.max(0, value as number), Number.MAX_SAFE_INTEGER) : 0;
}
