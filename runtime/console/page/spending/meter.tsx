import type { VNode } from 'preact';
import type { BudgetBody } from '../../../http/index.js';

const dollars = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD', maximumFractionDigits: 4 });

/** The units in which a budget can have a limit. */
export const UNITS = ['usd', 'tokens'] as const;

/** How much of a budget is spent, in each unit that it limits. */
export function Meters({ limit, spent }: Pick<BudgetBody, 'limit' | 'spent'>): VNode {
  return (
    <>
      {UNITS.map((unit) => {
        const most = limit[unit];
        const words = (amount: number): string =>
          unit === 'usd' ? dollars.format(amount) : amount.toLocaleString('en');
        return (
          most !== undefined && (
            <label key={unit} class={spent[unit] >= most ? 'meter full' : 'meter'}>
              <progress max={most} value={spent[unit]} />
              {`${words(spent[unit])} of ${words(most)}${unit === 'tokens' ? ' tokens' : ''}`}
            </label>
          )
        );
      })}
    </>
  );
}
