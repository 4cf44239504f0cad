import type { VNode } from 'preact';
import type { SessionBody } from '../../../http/index.js';
import { ageOf, costOf, joined, titleOf, tokensOf } from '../parts/format.js';
import { Empty } from '../parts/notices.js';
import { Status } from '../parts/status.js';
import { changeQuery, linkTo, query } from '../state/address.js';
import type { Overview } from '../state/overview.js';
import { type ListQuery, type SessionList, useSessionList } from '../state/session-list.js';
import { SessionFilters, STATUSES } from './session-filters.js';

/** The sessions, most recently active first. */
export function SessionsPage({ choices: { agents } }: Overview): VNode {
  const { search, status = '', agent, pages }: ListQuery = Object.fromEntries(query.value);
  // An address may have been typed.
  const wanted = { search: search?.slice(0, 200), status: Object.hasOwn(STATUSES, status) ? status : '', agent, pages };
  const list = useSessionList(wanted);
  return (
    <div class="page">
      <header>
        <h1>Sessions</h1>
        <a class="button primary" href={linkTo('new')}>
          New session
        </a>
      </header>
      <SessionFilters {...wanted} agents={agents.map(({ name }) => name)} />
      {list ? <Found {...list} /> : <Empty>Loading…</Empty>}
      {list?.hasMore && (
        <button type="button" onClick={() => changeQuery({ pages: String((Number(pages) || 1) + 1) })}>
          Show older sessions
        </button>
      )}
    </div>
  );
}

function Found({ sessions, isFiltered }: SessionList): VNode {
  if (sessions.length > 0)
    return (
      <ul class="list">
        {sessions.map((session) => (
          <SessionItem key={session.id} session={session} />
        ))}
      </ul>
    );
  return isFiltered ? (
    <Empty title="No session matches">
      Try fewer words, or <a href={linkTo('sessions')}>show all sessions</a>.
    </Empty>
  ) : (
    <Empty title="No sessions yet">
      Start one, and watch the agent work. Those that your programs start show up too.
    </Empty>
  );
}

function SessionItem({ session }: { session: SessionBody }): VNode {
  const { id, agent, model, cwd, usage, updatedAt } = session;
  return (
    <li>
      <a class="item session-item" href={linkTo('sessions', id)}>
        <span class="name">
          <strong class="session-title">{titleOf(session)}</strong>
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
