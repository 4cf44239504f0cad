import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { WorkflowBody } from '../../../http/index.js';
import { ageOf, joined } from '../parts/format.js';
import { Empty } from '../parts/notices.js';
import { linkTo } from '../state/address.js';
import { usePolled } from '../state/use-polled.js';
import { describeState } from '../workflows/states.js';
import { WorkflowStatus } from '../workflows/workflow-status.js';

const FILTERS = {
  All: '',
  'Needs you': '&needsInput=true',
  Active: '&status=active',
  Completed: '&status=completed',
  Failed: '&status=failed',
  Cancelled: '&status=cancelled',
};

/** The workflows in the store, whichever process runs them, most recently updated first. */
export function WorkflowsPage(): VNode {
  const [filter, setFilter] = useState('');
  return (
    <div class="page">
      <header>
        <h1>Workflows</h1>
        <select
          class="filter"
          aria-label="Show"
          value={filter}
          onChange={(event) => setFilter(event.currentTarget.value)}
        >
          {Object.entries(FILTERS).map(([label, query]) => (
            <option key={label} value={query}>
              {label}
            </option>
          ))}
        </select>
      </header>
      <Listing key={filter} filter={filter} />
    </div>
  );
}

/** One page at a time, so that a long list costs the server no more than a short one. */
function Listing({ filter }: { filter: string }): VNode {
  const [cursors, setCursors] = useState<string[]>([]);
  const after = cursors.length > 0 ? `&after=${encodeURIComponent(cursors.at(-1) as string)}` : '';
  const listing = usePolled<{ workflows: WorkflowBody[]; next?: string }>(`/workflows?limit=50${filter}${after}`);
  if (!listing) return <Empty>Loading…</Empty>;
  const { workflows, next } = listing;
  return (
    <>
      {workflows.length > 0 ? (
        <ul class="list">
          {workflows.map((workflow) => (
            <WorkflowItem key={workflow.id} workflow={workflow} />
          ))}
        </ul>
      ) : (
        <Empty title={filter || after ? 'No workflow matches' : 'No workflows yet'}>
          Those that your programs run on this store with <code>startWorkflow</code> show up here.
        </Empty>
      )}
      <div class="buttons">
        {after && (
          <button type="button" onClick={() => setCursors(cursors.slice(0, -1))}>
            Newer
          </button>
        )}
        {next && (
          <button type="button" onClick={() => setCursors([...new Set([...cursors, next])])}>
            Older
          </button>
        )}
      </div>
    </>
  );
}

function WorkflowItem({ workflow }: { workflow: WorkflowBody }): VNode {
  const { id, machine, state, updatedAt } = workflow;
  return (
    <li>
      <a class="item" href={linkTo('workflows', id)}>
        <span class="name">
          <strong>{id}</strong>
          <small class="clipped">{joined(machine, describeState(state))}</small>
        </span>
        <WorkflowStatus workflow={workflow} />
        <small class="age">{ageOf(updatedAt)}</small>
      </a>
    </li>
  );
}
