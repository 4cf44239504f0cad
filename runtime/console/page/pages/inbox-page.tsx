import type { VNode } from 'preact';
import type { SessionBody } from '../../../http/index.js';
import type { Request } from '../../../index.js';
import { joined, shortId, titleOf } from '../parts/format.js';
import { Empty } from '../parts/notices.js';
import { RequestCard } from '../requests/request-card.js';
import { linkTo } from '../state/address.js';
import { path } from '../state/api.js';
import { type Overview, showMoreRequests } from '../state/overview.js';
import { usePolled } from '../state/use-polled.js';
import { WorkflowLink } from '../workflows/workflow-link.js';

/** Every approval and question that waits, in all sessions, oldest first. */
export function InboxPage({ requests, hasMoreRequests, sessions }: Overview): VNode {
  return (
    <div class="page">
      <h1>Inbox</h1>
      {requests.length === 0 && (
        <Empty title="Nothing is waiting for you">
          When an agent or a workflow needs an approval or an answer, it shows up here.
        </Empty>
      )}
      {requests.map((request) => {
        const session = sessions.find(({ id }) => id === request.sessionId);
        return (
          <section key={request.id} class="inbox-item">
            {request.title !== undefined && !('budget' in request) ? (
              <AskOrigin request={request} />
            ) : session ? (
              <Origin session={session} />
            ) : (
              <OlderOrigin request={request} />
            )}
            <RequestCard request={request} leavesNoTrace />
          </section>
        );
      })}
      {hasMoreRequests && (
        <button type="button" onClick={showMoreRequests}>
          Show later requests
        </button>
      )}
    </div>
  );
}

function Origin({ session }: { session: SessionBody }): VNode {
  return (
    <p class="origin">
      <a href={linkTo('sessions', session.id)}>{titleOf(session)}</a>{' '}
      <small>{joined(session.agent, session.cwd)}</small> <WorkflowLink sessionId={session.id} />
    </p>
  );
}

/** Its session has nothing more to show, so there is no link. */
function AskOrigin({ request }: { request: Request }): VNode {
  return (
    <p class="origin">
      A program asks <small>{shortId(request.sessionId)}</small> <WorkflowLink sessionId={request.sessionId} />
    </p>
  );
}

/** A parked request may be older than all the sessions of the overview. */
function OlderOrigin({ request }: { request: Request }): VNode {
  const session = usePolled<SessionBody>(path`/sessions/${request.sessionId}`);
  return session ? <Origin session={session} /> : <p class="origin">…</p>;
}
