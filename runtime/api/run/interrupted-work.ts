import { createHash } from 'node:crypto';
import type { Request, Usage } from '../../../machines/contract/index.js';
import { NO_USAGE, ReinsError, totalUsage } from '../../../machines/contract/index.js';
import type { Store, StoredTurn } from '../../../store/store.js';
import { eventsAfter } from '../../core/events/events-after.js';

/** Where the work that one turn began stands, however often it has been interrupted and taken up. */
export interface InterruptedWork {
  /** The latest turn of that work. */
  turn: StoredTurn;
  /** What the turns before it used. */
  earlierUsage: Usage[];
  /** What takes it up: a response to this parked request, or a new prompt. Absent if nothing should. */
  needs?: Request | 'prompt';
}

/** The id of the turn that is prompted to take up another. It follows from that one's, so any host can find it. */
export function successorId(turnId: string): string {
  return `after-${createHash('sha256').update(turnId).digest('hex').slice(0, 32)}`;
}

/** Follows a stored turn through those that took it up. Throws `cancelled` if its parked request was dismissed. */
export async function interruptedWorkOf(store: Store, sessionId: string, first: StoredTurn): Promise<InterruptedWork> {
  if (first.end?.outcome.status !== 'interrupted') return { turn: first, earlierUsage: [] };
  let turn = first;
  const earlierUsage: Usage[] = [];
  const own = new Set([first.id]);
  const leftParked = new Set<string>();
  let isOvertaken = false;
  let lastSeq = first.seq;
  for await (const { type, data, turnId, seq } of eventsAfter(store, sessionId, first.seq)) {
    lastSeq = seq;
    if (type === 'request.parked' && turnId === turn.id) leftParked.add(data.id);
    if (type !== 'turn.queued' || turnId === null || data.origin === 'agent') continue;
    if (turnId === successorId(turn.id) || (data.continues && own.has(data.continues.request.turnId))) {
      earlierUsage.push(turn.end?.outcome.usage ?? NO_USAGE);
      turn = (await store.turn(sessionId, turnId)) as StoredTurn;
      own.add(turnId);
      leftParked.clear();
    } else isOvertaken = true;
  }
  // Once somebody has given the session other work, the old task may no longer be wanted.
  if (isOvertaken || !turn.end) return { turn, earlierUsage };

  const requests = await store.requests({ sessionId, status: ['parked', 'resolved'] });
  if (requests.some(({ id, status }) => status === 'resolved' && leftParked.has(id))) {
    // A response settles it too, in the commit that queues its turn, which may have come since the events were read.
    for await (const { type } of eventsAfter(store, sessionId, lastSeq)) {
      if (type === 'turn.queued') return interruptedWorkOf(store, sessionId, first);
    }
    const usage = totalUsage([...earlierUsage, turn.end.outcome.usage]);
    const details = { uncertain: true, sessionId, turnId: turn.id, usage };
    throw new ReinsError('cancelled', 'The turn was cancelled while its request was parked.', details);
  }
  const parked = requests.find(({ status, turnId }) => status === 'parked' && own.has(turnId));
  const { status, error } = turn.end.outcome;
  // A cancel that the agent had no time to confirm still ends the work.
  if (status === 'interrupted' && error?.code === 'cancelled') return { turn, earlierUsage };
  return { turn, earlierUsage, needs: parked ?? (status === 'interrupted' ? 'prompt' : undefined) };
}
