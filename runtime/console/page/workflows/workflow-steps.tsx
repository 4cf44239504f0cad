import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { WorkflowDetailBody } from '../../../http/index.js';
import { costOf, joined } from '../parts/format.js';
import { Status } from '../parts/status.js';
import { linkTo } from '../state/address.js';
import { pathTo } from './states.js';

const PAGE = 50;

/** The turns and questions that a workflow has begun, the latest first. */
export function WorkflowSteps({ workflow: { chart, steps, sessions } }: { workflow: WorkflowDetailBody }): VNode {
  const [shown, setShown] = useState(PAGE);
  const byId = new Map(sessions.map((session) => [session.id, session]));
  if (steps.length === 0) return <small>It has begun no turn or question that this server may show.</small>;
  return (
    <>
      <ul class="list" aria-label="Steps">
        {steps
          .slice(-shown)
          .reverse()
          .map(({ sessionId, turnId, stateId }) => {
            const session = byId.get(sessionId);
            // A session's status is that of its latest step, and its cost is a step's only if it has no other.
            const own = steps.filter((step) => step.sessionId === sessionId);
            const isOpen = own.at(-1)?.turnId === turnId && (session?.turnId !== undefined || session?.needsInput);
            return (
              <li key={`${sessionId} ${turnId}`}>
                <a class="item" href={linkTo('sessions', sessionId, 'turn', turnId)}>
                  <span class="name">
                    <strong>{pathTo(chart, stateId)}</strong>
                    <small class="clipped">{joined(session?.cwd ? session.agent : 'A question', sessionId)}</small>
                  </span>
                  {session && isOpen && <Status session={session} />}
                  {own.length === 1 && <small>{costOf(session?.usage)}</small>}
                </a>
              </li>
            );
          })}
      </ul>
      {steps.length > shown && (
        <button type="button" onClick={() => setShown(shown + PAGE)}>
          Show earlier steps
        </button>
      )}
    </>
  );
}
