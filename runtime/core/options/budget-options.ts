import { z } from 'zod';
import { type Adapter, type Budget, capabilitiesOf, ReinsError } from '../../../machines/contract/index.js';
import { defined, identifier } from './parse.js';

/** Checks an `Amount`. */
export const amount = z.strictObject({ usd: z.number().positive(), tokens: z.int().positive() }).partial();

/** Checks a `Budget`. */
export const budget = amount
  .extend({ id: identifier.optional(), onExceeded: z.enum(['fail', 'ask']).optional() })
  .refine(({ usd, tokens, id }) => (usd ?? tokens ?? id) !== undefined, 'expected "usd", "tokens" or an "id"')
  .transform((given): Budget => defined(given));

const rate = z.number().min(0);

/** Checks the runtime's `prices`. */
export const prices = z.record(
  identifier,
  z.strictObject({ input: rate, output: rate, cachedInput: rate.optional(), cacheWrite: rate.optional() }),
);

/** Refuses a budget that could not be held to. */
export function checkBudget(adapter: Adapter, given: Budget | undefined): void {
  if (!given) return;
  const obstacle =
    (capabilitiesOf(adapter).usage === 'unsupported' && `"${adapter.kind}" reports no usage`) ||
    (adapter.reportsUsageLate && `"${adapter.kind}" may report its usage only when a turn ends`);
  if (obstacle) throw new ReinsError('unsupported', `${obstacle}, so "budget" would not hold and is refused.`);
}
