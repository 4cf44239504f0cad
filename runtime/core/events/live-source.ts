import { abortingWith, untilAborted } from '../async/on-abort.js';
import { diffTurn } from '../checkpoints/turn-diff.js';
import { defined } from '../options/parse.js';
import type { SessionDriver } from '../session/session-driver.js';
import { ENDED } from '../turns/turn-cache.js';
import type { SessionSource, SessionStatus } from './sources.js';
import { StoredSource } from './stored-source.js';

/** Reads a session that this runtime holds, or held. */
export function liveSource(driver: SessionDriver): SessionSource {
  const { id, turns, feed, services } = driver;
  return {
    id,
    status: () => statusOf(driver),
    pages: (after, signal, turn) => feed.pages(after, signal, turn),
    lastSeq: async () => feed.lastSeq,
    diff: (turnId) => driver.checkpoints.stored().then(() => diffTurn(services, id, turnId)),
    changed: (signal) => nextChange(driver, signal),
    findRequest: async (id) => (await services.store.requests({ id }))[0],
    findTurn: async (turnId) => {
      const cached = turns.find(turnId);
      if (cached) return cached;
      const stored = await services.store.turn(id, turnId);
      if (!stored || turns.find(turnId)) return turns.find(turnId);
      const { end } = stored;
      if (end && end.seq <= feed.lastSeq) return { ...stored, ...ENDED, ended: async () => end };
      // A session that is held has all its open turns in memory, so this is a later owner's.
      const session = await services.store.session(id);
      return session && new StoredSource(services, session).findTurn(turnId);
    },
  };
}

async function nextChange(driver: SessionDriver, given: AbortSignal | undefined): Promise<void> {
  const wait = abortingWith(given);
  await untilAborted(wait.signal, async () => {
    for await (const _ of driver.feed.pages('now', wait.signal)) return;
    await driver.ended;
  }).finally(() => wait.abort());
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

function stateOf({ actor, queue, end }: SessionDriver): SessionStatus['state'] {
  const snapshot = actor.getSnapshot();
  if (end === 'retired') return 'retired';
  if (end === 'closed') return snapshot.status === 'done' ? 'closed' : 'closing';
  if (queue.active) return 'busy';
  return snapshot.matches({ asleep: 'sleeping' }) ? 'asleep' : 'idle';
}
