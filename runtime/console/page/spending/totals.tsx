import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { UsageTotal } from '../../../index.js';
import { costOf, tokensOf } from '../parts/format.js';
import { usePolled } from '../state/use-polled.js';

const KEYS = ['day', 'agent', 'model'] as const;
type Key = (typeof KEYS)[number];

const DAY_MS = 86_400_000;
const PERIODS = { Today: 1, 'Last 7 days': 7, 'Last 30 days': 30, 'All time': 0 };

/** What all turns have used in a period, by day, agent or model. */
export function Totals(): VNode {
  const [by, setBy] = useState<Key>('day');
  const [days, setDays] = useState(30);
  const since = days > 0 ? `&since=${new Date(Date.now() - (days - 1) * DAY_MS).toISOString().slice(0, 10)}` : '';
  return (
    <section class="stack" aria-label="Totals">
      <header class="buttons">
        <h2 class="name">Totals</h2>
        <select
          class="filter"
          aria-label="Period"
          value={days}
          onChange={(event) => setDays(Number(event.currentTarget.value))}
        >
          {Object.entries(PERIODS).map(([label, length]) => (
            <option key={label} value={length}>
              {label}
            </option>
          ))}
        </select>
        <select
          class="filter"
          aria-label="Group"
          value={by}
          onChange={(event) => setBy(event.currentTarget.value as Key)}
        >
          {KEYS.map((key) => (
            <option key={key} value={key}>
              By {key}
            </option>
          ))}
        </select>
      </header>
      <Table key={by + since} by={by} route={`/usage?by=${by}${since}`} />
    </section>
  );
}

function Table({ by, route }: { by: Key; route: string }): VNode {
  const totals = usePolled<{ totals: UsageTotal[] }>(route)?.totals;
  if (!totals?.length) return <small>{totals ? 'Nothing was used in this period.' : 'Loading…'}</small>;
  const sum = (field: 'inputTokens' | 'outputTokens' | 'costUsd' | 'unpricedTokens'): number =>
    totals.reduce((all, total) => all + total[field], 0);
  const whole = { inputTokens: sum('inputTokens'), outputTokens: sum('outputTokens'), costUsd: sum('costUsd') };
  const rows = totals.toSorted((a, b) => (by === 'day' ? `${b.day}`.localeCompare(`${a.day}`) : b.costUsd - a.costUsd));
  return (
    <>
      <div class="list">
        <table class="totals">
          <tbody>
            {rows.map((total, index) => (
              <Row key={index} name={total[by] || 'Not reported'} {...total} />
            ))}
          </tbody>
          <tfoot>
            <Row name="Total" {...whole} unpricedTokens={sum('unpricedTokens')} />
          </tfoot>
        </table>
      </div>
      <small>
        Days are in UTC. Dollars are estimates from list prices: on a plan, they are what the API would have charged.
        {sum('unpricedTokens') > 0 && ` A + marks a cost that leaves out tokens with no known price.`}
      </small>
    </>
  );
}

function Row({
  name,
  ...total
}: { name: string } & Pick<UsageTotal, 'inputTokens' | 'outputTokens' | 'costUsd' | 'unpricedTokens'>): VNode {
  return (
    <tr>
      <th scope="row">{name}</th>
      <td>
        <small>{tokensOf(total)}</small>
      </td>
      <td>{costOf(total) + (total.unpricedTokens > 0 ? '+' : '')}</td>
    </tr>
  );
}
