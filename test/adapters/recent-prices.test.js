import { expect, test } from 'vitest';
import { RECENT_RATES } from '../../dist/runtime/core/budgets/recent-prices.js';
import { checkout, readJson } from '../setup/checkout.js';

const CATALOGUE = 'test/agents/node_modules/@earendil-works/pi-ai/dist/providers/data';
const ratesOf = ({ input, output, cacheRead, cacheWrite }) => [input, output, cacheRead, cacheWrite];

test.each(Object.entries(RECENT_RATES))("the price of %s is that in Pi's catalogue", (model, rates) => {
  const apis = readJson(checkout, `${CATALOGUE}/${model.startsWith('gpt') ? 'openai' : 'anthropic'}.json`);
  const { cost } = Object.assign({}, ...Object.values(apis))[`chat:${model}`];
  expect(rates).toEqual([cost, ...(cost.tiers ?? [])].map(ratesOf));
});
