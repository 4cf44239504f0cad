import { defined } from '../options/parse.js';
import type { SessionDriver } from '../session/session-driver.js';
import { notRunning } from '../turns/steering.js';
import type { SessionSource, SessionStatus } from './sources.js';
import { storedTurn } from './stored-source.js';

/** A session that is held has all its open turns in memory. */
const ENDED = { cancel: async () => false, steer: () => Promise.reject(notRunning()) };

/** Reads a session that this runtime holds, or held. */
export function liveSource(driver: SessionDriver): SessionSource {
  const source: SessionSource = {
    id: driver.id,
    status: () => statusOf(driver),
    pages: (after, signal) => driver.feed.pages(after, signal),
    lastSeq: async () => driver.feed.lastSeq,
    findTurn: async (turnId) => {
      const cached = driver.turns.find(turnId);
      if (cached) return cached;
      const stored = await driver.services.store.turn(driver.id, turnId);
      return driver.turns.find(turnId) ?? (stored && storedTurn(source, stored, ENDED));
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
    turnId: state === 'busy' ? driver.activeTurn?.id : undefined,
  });
}

function stateOf({ actor, activeTurn }: SessionDriver): SessionStatus['state'] {
  const snapshot = actor.getSnapshot();
  if (snapshot.status === 'error' || snapshot.context.end === 'retired') return 'retired';
  if (snapshot.context.end === 'closed') return snapshot.status === 'done' ? 'closed' : 'closing';
  if (activeTurn) return 'busy';
  return snapshot.matches({ asleep: 'sleeping' }) ? 'asleep' : 'idle';
}
