import type { VNode } from 'preact';
import type { SessionBody } from '../../../http/index.js';
import { ageOf, costOf, joined, titleOf, tokensOf } from '../parts/format.js';
import { Empty } from '../parts/notices.js';
import { Status } from '../parts/status.js';
import { linkTo } from '../state/address.js';
import { type Overview, showMore } from '../state/overview.js';

/** The sessions, most recently updated first. */
export function SessionsPage({ sessions, hasMore }: Overview): VNode {
  return (
    <div class="page">
      <header>
        <h1>Sessions</h1>
        <a class="button primary" href={linkTo('new')}>
          New session
        </a>
      </header>
      {sessions.length === 0 ? (
        <Empty title="No sessions yet">
          Start one, and watch the agent work. Those that your programs start show up too.
        </Empty>
      ) : (
        <ul class="list">
          {sessions.map((session) => (
            <SessionItem key={session.id} session={session} />
          ))}
        </ul>
      )}
      {hasMore && (
        <button type="button" onClick={showMore}>
          Show older sessions
        </button>
      )}
    </div>
  );
}

function SessionItem({ session }: { session: SessionBody }): VNode {
  const { id, agent, model, cwd, usage, updatedAt } = session;
  return (
    <li>
      <a class="session-item" href={linkTo('sessions', id)}>
        <span class="name">
          <strong class="clipped">{titleOf(session)}</strong>
          <small class="clipped">{joined(agent, model, cwd)}</small>
        </span>
        <Status session={session} />
        <small class="figure">{tokensOf(usage)}</small>
        <small class="figure">{costOf(usage)}</small>
        <small class="figure">{ageOf(updatedAt)}</small>
      </a>
    </li>
  );
}
