import type { VNode } from 'preact';
import type { SessionBody } from '../../../http/index.js';
import { joined, titleOf } from '../parts/format.js';
import { momentOf } from '../parts/times.js';
import { linkTo } from '../state/address.js';
import { usePolled } from '../state/use-polled.js';

/** The sessions whose turn waits for a usage limit, and until when. */
export function LimitWaits(): VNode {
  const listing = usePolled<{ sessions: SessionBody[]; next?: string }>('/sessions?postponed=true');
  return (
    <section class="stack" aria-label="Waiting for a usage limit">
      <h2>Waiting for a usage limit</h2>
      {listing?.sessions.length ? (
        <ul class="list">
          {listing.sessions.map((session) => (
            <Wait key={session.id} session={session} />
          ))}
        </ul>
      ) : (
        <small>{listing ? 'No session waits.' : 'Loading…'}</small>
      )}
      {listing?.next && <small>More wait. These are the latest {listing.sessions.length}.</small>}
    </section>
  );
}

function Wait({ session }: { session: SessionBody }): VNode {
  const { id, agent, live, postponed } = session;
  const resetsAt = postponed?.resetsAt;
  return (
    <li>
      <a class="item" href={linkTo('sessions', id)}>
        <span class="name">
          <strong>{titleOf(session)}</strong>
          <small>
            {joined(
              agent,
              postponed && `since ${momentOf(postponed.since)}`,
              !live && 'No process holds it, so it goes on only once it is reopened',
            )}
          </small>
        </span>
        <span class="status warn">
          {resetsAt === undefined ? 'Until a retry gets through' : `Until ${momentOf(resetsAt)}`}
        </span>
      </a>
    </li>
  );
}
