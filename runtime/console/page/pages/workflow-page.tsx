import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { WorkflowDetailBody } from '../../../http/index.js';
import { costOf, joined } from '../parts/format.js';
import { Empty, Failure } from '../parts/notices.js';
import { momentOf } from '../parts/times.js';
import { RequestCard } from '../requests/request-card.js';
import { linkTo } from '../state/address.js';
import { type ApiError, call, path } from '../state/api.js';
import { useAction } from '../state/use-action.js';
import { poll } from '../state/use-polled.js';
import { describeState } from '../workflows/states.js';
import { WorkflowChart } from '../workflows/workflow-chart.js';
import { WorkflowStatus } from '../workflows/workflow-status.js';
import { WorkflowSteps } from '../workflows/workflow-steps.js';

type Props = { workflow: WorkflowDetailBody };

/** One workflow: what it waits for, its steps, and its chart. */
export function WorkflowPage({ id }: { id: string }): VNode {
  const [workflow, setWorkflow] = useState<WorkflowDetailBody | null>();
  useEffect(() => poll(() => readWorkflow(id), setWorkflow), [id]);
  if (workflow === null) {
    return (
      <Empty title="There is no such workflow">
        It was deleted, or is not yours. <a href={linkTo('workflows')}>Go to the workflows</a>
      </Empty>
    );
  }
  if (!workflow) return <Empty>Loading…</Empty>;
  return (
    <div class="session workflow">
      <Heading workflow={workflow} />
      <div class="progress stack">
        <Remarks workflow={workflow} />
        {workflow.requests.map((request) => (
          <RequestCard key={request.id} request={request} leavesNoTrace />
        ))}
        <h2>Steps</h2>
        <WorkflowSteps workflow={workflow} />
      </div>
      <section class="machines" aria-label="Chart">
        <WorkflowChart workflow={workflow} />
      </section>
    </div>
  );
}

/** Gives null if there is none. */
function readWorkflow(id: string): Promise<WorkflowDetailBody | null> {
  return call<WorkflowDetailBody>('GET', path`/workflows/${id}`).catch((error: ApiError) =>
    error.code === 'not_found' ? null : Promise.reject(error),
  );
}

function Heading({ workflow }: Props): VNode {
  const { id, machine, state, status, sessions } = workflow;
  const action = useAction();
  const cancel = (): void => {
    if (!confirm('End this workflow for good? Its turns are cancelled, and its requests withdrawn.')) return;
    void action.run(() => call('POST', path`/workflows/${id}/cancel`));
  };
  const costs = sessions.flatMap(({ usage }) => usage?.costUsd ?? []);
  const cost = costs.length > 0 && costOf({ costUsd: costs.reduce((sum, one) => sum + one) });
  return (
    <header>
      <div class="name">
        <div class="title">
          <h1 class="clipped">{id}</h1>
          <WorkflowStatus workflow={workflow} />
        </div>
        <small>{joined(machine, describeState(state), cost)}</small>
      </div>
      {status === 'active' && (
        <button type="button" class="danger" aria-disabled={action.busy} onClick={cancel}>
          Cancel workflow
        </button>
      )}
      <Failure message={action.error} />
    </header>
  );
}

function Remarks({ workflow: { status, live, error, timers, needsInput, requests } }: Props): VNode {
  const dueAt = Math.min(...timers.map((timer) => timer.dueAt));
  return (
    <>
      {status === 'active' && !live && (
        <p class="note warn">
          No process runs this workflow. It goes on, with any answer that you give, when its program starts again.
        </p>
      )}
      {error && (
        <p class="note bad">
          It failed
          {error.code && (
            <>
              {' '}
              with <code>{error.code}</code>
            </>
          )}
          . On the server, <code>reins workflows show</code> has the message.
        </p>
      )}
      {needsInput && requests.length === 0 && (
        <p class="note warn">It waits for a request in a session that this server may not show.</p>
      )}
      {timers.length > 0 && <p class="note">Its next timer is due at {momentOf(dueAt)}.</p>}
    </>
  );
}
