import type { calcPrice, ModelPrice } from '@pydantic/genai-prices';
import { plainName } from '../../../adapters/shared/plain-name.js';
import type { Clock } from '../../../machines/contract/index.js';
import type { Spending } from '../../../store/budget-store.js';
import { recentPrice } from './recent-prices.js';

/** What a model costs, in dollars a million tokens. */
export interface Price {
  /** The price of input that no cache is involved in. */
  input: number;
  /** The price of output. */
  output: number;
  /** Input that is read from a cache. Default: `input`. */
  cachedInput?: number | undefined;
  /** Input that is written to a cache. Default: `input`. */
  cacheWrite?: number | undefined;
}

/** The caller's prices, over those that ship in `@pydantic/genai-prices`. That package's updater is never called. */
export class Prices {
  readonly #own: ReadonlyMap<string, Price>;
  readonly #clock: Clock;
  #calculate?: typeof calcPrice;

  constructor(own: Record<string, Price>, clock: Clock) {
    this.#own = new Map(Object.entries(own));
    this.#clock = clock;
  }

  /** `builtIn` needs this first. */
  async load(): Promise<void> {
    this.#calculate ??= (await import('@pydantic/genai-prices')).calcPrice;
  }

  own(model: string): Price | undefined {
    return this.#own.get(model) ?? this.#own.get(withoutProvider(model)) ?? this.#own.get(plainName(model));
  }

  /** Some models cost more in a step that has much input. */
  builtIn(model: string, stepInput = 0, at = this.#clock.now()): Price | undefined {
    const [name = ''] = withoutProvider(model).split('#');
    const providerId = model.includes('/') ? model.split('/')[0] : /(^|\.)anthropic\./.test(model) ? 'aws' : undefined;
    const find = (id: string, options: { providerId?: string }): ModelPrice | undefined =>
      this.#calculate?.({}, id, { ...options, timestamp: new Date(at) })?.model_price;
    const found =
      (providerId && find(name, { providerId })) ||
      find(plainName(model), {}) ||
      recentPrice(plainName(model), stepInput);
    const rate = (key: string): number | undefined => {
      const price = found?.[`${key}_mtok`];
      if (typeof price !== 'object') return price;
      return price.tiers.findLast(({ start }) => stepInput > start)?.price ?? price.base;
    };
    const [input, output] = [rate('input'), rate('output')];
    if (input === undefined || output === undefined) return undefined;
    return { input, output, cachedInput: rate('cache_read'), cacheWrite: rate('cache_write') };
  }
}

/** What some tokens cost. */
export function costOf(used: Omit<Spending, 'costUsd' | 'isPriced'>, price: Price): number {
  const { input, output, cachedInput = input, cacheWrite = input } = price;
  const { inputTokens, outputTokens, cachedInputTokens: read, cacheWriteTokens: written } = used;
  const fresh = Math.max(0, inputTokens - read - written);
  return (fresh * input + read * cachedInput + written * cacheWrite + outputTokens * output) / 1e6;
}

function withoutProvider(model: string): string {
  return model.slice(model.indexOf('/') + 1);
}
