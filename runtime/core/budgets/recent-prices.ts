import type { ModelPrice } from '@pydantic/genai-prices';

type Rates = [input: number, output: number, cacheRead: number, cacheWrite: number];

/** OpenAI charges more for a step that has more input than this. */
const LONG_INPUT = 272_000;

/**
 * The models of the tested agents that `@pydantic/genai-prices` does not have yet, with their rates for short and for long
 * input. They come from the catalogue of `@earendil-works/pi-ai`, with which a test compares them.
 */
export const RECENT_RATES: Readonly<Record<string, [short: Rates, long?: Rates]>> = {
  'claude-fable-5-2': [[8, 40, 0.2, 10]],
  'claude-opus-5-6': [[4, 20, 0.2, 5]],
  'claude-sonnet-5-6': [[2, 10, 0.1, 2.5]],
  'gpt-6.1-terra': [
    [1, 5, 0.05, 1.25],
    [2, 7.5, 0.1, 2.5],
  ],
  'gpt-6.2-astra': [
    [8, 40, 0.4, 10],
    [16, 60, 0.8, 20],
  ],
  'gpt-6.2-sol': [
    [2, 10, 0.1, 2.5],
    [4, 15, 0.2, 5],
  ],
  'gpt-6.3-astra': [
    [8, 40, 0.4, 10],
    [16, 60, 0.8, 20],
  ],
};

/** The price of one of those models, in the package's form. */
export function recentPrice(model: string, stepInput: number): ModelPrice | undefined {
  if (!Object.hasOwn(RECENT_RATES, model)) return undefined;
  const [short, long = short] = RECENT_RATES[model] as [Rates, Rates?];
  const [input_mtok, output_mtok, cache_read_mtok, cache_write_mtok] = stepInput > LONG_INPUT ? long : short;
  return { input_mtok, output_mtok, cache_read_mtok, cache_write_mtok };
}
