import { defined } from '../options/parse.js';
import type { SessionDriver } from '../session/session-driver.js';
import { notRunning } from '../turns/turn-error.js';
import type { SessionSource, SessionStatus } from './sources.js';
import { StoredSource, storedTurn } from './stored-source.js';

const ENDED = { cancel: async () => false, steer: () => Promise.reject(notRunning()) };

/** Reads a session that this runtime holds, or held. */
export function liveSource(driver: SessionDriver): SessionSource {
  const source: SessionSource = {
    id: driver.id,
    status: () => statusOf(driver),
    pages: (after, signal) => driver.feed.pages(after, signal),
    lastSeq: async () => driver.feed.lastSeq,
    findTurn: async (turnId) => {
      const { turns, feed, services } = driver;
      const cached = turns.find(turnId);
      if (cached) return cached;
      const stored = await services.store.turn(driver.id, turnId);
      const added = turns.find(turnId);
      if (added || !stored) return added;
      if (stored.end && stored.end.seq <= feed.lastSeq) return storedTurn(source, stored, ENDED);
      // A session that is held has all its open turns in memory, so this is a later owner's.
      const session = await services.store.session(driver.id);
      return session && new StoredSource(services, session).findTurn(turnId);
    },
  };
  return source;
}

function statusOf(driver: SessionDriver): SessionStatus {
  const state = stateOf(driver);
  const kept = driver.services.store.retention !== 'none';
  return defined({
    state,
    durability: driver.journal.failure ? 'degraded' : kept ? 'durable' : 'none',
    nativeId: driver.agent.conversation?.nativeId,
    turnId: state === 'busy' ? driver.queue.active?.id : undefined,
  });
}

function stateOf({ actor, queue }: SessionDriver): SessionStatus['state'] {
  const snapshot = actor.getSnapshot();
  if (snapshot.status === 'error' || snapshot.context.end === 'retired') return 'retired';
  if (snapshot.context.end === 'closed') return snapshot.status === 'done' ? 'closed' : 'closing';
  if (queue.active) return 'busy';
  return snapshot.matches({ asleep: 'sleeping' }) ? 'asleep' : 'idle';
}
