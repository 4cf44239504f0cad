import { useEffect } from 'preact/hooks';
import type { SessionBody } from '../../../http/index.js';
import { call } from './api.js';
import { privateSignal } from './token.js';
import { poll } from './use-polled.js';

/** What the list's address asks for. */
export interface ListQuery {
  search?: string;
  /** A session's `state`, or `needsInput`. */
  status?: string;
  agent?: string;
  pages?: string;
}

/** The sessions that were found, and whether there are older ones. */
export interface SessionList {
  sessions: SessionBody[];
  hasMore: boolean;
  /** Whether a filter narrowed it. */
  isFiltered: boolean;
}

const PAGE = 50;

/** It outlasts its page, so that Back finds rows to scroll to. */
const last = privateSignal<SessionList | undefined>(undefined);

/** Keeps the list current. The last one stays on show until the server answers a new query. */
export function useSessionList({ search, status, agent, pages }: ListQuery): SessionList | undefined {
  useEffect(() => {
    const show = (list: SessionList): void => {
      last.value = list;
    };
    return poll(() => read({ search, status, agent, pages }), show);
  }, [search, status, agent, pages]);
  return last.value;
}

async function read({ search, status, agent, pages }: ListQuery): Promise<SessionList> {
  const filter = {
    ...(search && { search }),
    ...(agent && { agent }),
    ...(status && (status === 'needsInput' ? { needsInput: 'true' } : { state: status })),
  };
  const wanted = PAGE * (Number(pages) || 1);
  const sessions: SessionBody[] = [];
  let after: string | undefined;
  do {
    const query = new URLSearchParams({ ...filter, limit: String(PAGE), ...(after && { after }) });
    const page = await call<{ sessions: SessionBody[]; next?: string }>('GET', `/sessions?${query}`);
    sessions.push(...page.sessions);
    after = page.next;
  } while (after !== undefined && sessions.length < wanted);
  return { sessions, hasMore: after !== undefined, isFiltered: Object.keys(filter).length > 0 };
}
