import type { VNode } from 'preact';
import type { BudgetBody } from '../../../http/index.js';
import { Form } from '../parts/forms.js';
import { Failure } from '../parts/notices.js';
import { call, path } from '../state/api.js';
import { useAction } from '../state/use-action.js';
import { usePolled } from '../state/use-polled.js';
import { Meters, UNITS } from './meter.js';

const LABELS = { usd: 'New limit in dollars', tokens: 'New limit in tokens' };

/** The shared budgets, each with the way to raise it. */
export function Budgets(): VNode {
  const budgets = usePolled<{ budgets: BudgetBody[] }>('/budgets')?.budgets;
  return (
    <section class="stack" aria-label="Shared budgets">
      <h2>Shared budgets</h2>
      {budgets?.length ? (
        <ul class="list">
          {budgets.map((budget) => (
            <BudgetItem key={`${budget.raisable} ${budget.owner} ${budget.id}`} budget={budget} />
          ))}
        </ul>
      ) : (
        <small>
          {budgets ? 'None yet. A budget with an id shows up here from the first turn that names it.' : 'Loading…'}
        </small>
      )}
    </section>
  );
}

function BudgetItem({ budget: { id, limit, spent, raisable } }: { budget: BudgetBody }): VNode {
  const action = useAction();
  const units = UNITS.filter((unit) => limit[unit] !== undefined);
  const raise = (fields: Partial<Record<string, string>>, form: HTMLFormElement): unknown =>
    action.run(async () => {
      const to = Object.entries(fields).map(([unit, amount]) => [unit, Number(amount)]);
      await call('POST', path`/budgets/${id}/raise`, Object.fromEntries(to));
      form.reset();
    });
  return (
    <li class="budget">
      <div class="name">
        <div class="title">
          <strong>{id}</strong>
          {units.some((unit) => spent[unit] >= (limit[unit] as number)) && <span class="status bad">Spent</span>}
        </div>
        <Meters limit={limit} spent={spent} />
      </div>
      {raisable ? (
        <Form class="raise" onSend={raise}>
          {units.map((unit) => (
            <input
              key={unit}
              name={unit}
              type="number"
              min={limit[unit]}
              step={unit === 'usd' ? 'any' : 1}
              required={units.length === 1}
              aria-label={LABELS[unit]}
              placeholder={LABELS[unit]}
            />
          ))}
          <button type="submit" aria-disabled={action.busy}>
            Raise
          </button>
        </Form>
      ) : (
        <small>Only the operator can raise it.</small>
      )}
      <Failure message={action.error} />
    </li>
  );
}
