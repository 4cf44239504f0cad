import type { VNode } from 'preact';
import type { WorkflowBody } from '../../../http/index.js';
import { linkTo } from '../state/address.js';
import { call, path } from '../state/api.js';
import { useLoaded } from '../state/use-loaded.js';

/** A link to the workflow that has a step in a session, if there is one. */
export function WorkflowLink({ sessionId }: { sessionId: string }): VNode | null {
  const route = path`/workflows?limit=1&sessionId=${sessionId}`;
  const [workflow] = useLoaded(route, () => call<{ workflows: WorkflowBody[] }>('GET', route)).value?.workflows ?? [];
  return workflow ? (
    <a class="workflow-link" href={linkTo('workflows', workflow.id)}>
      Workflow {workflow.id}
    </a>
  ) : null;
}
