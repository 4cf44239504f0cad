import { createHash } from 'node:crypto';
import type { OutcomeData, Request } from '../../../machines/contract/index.js';
import { NO_USAGE, ReinsError, totalUsage } from '../../../machines/contract/index.js';
import type { Store, StoredTurn } from '../../../store/store.js';
import { eventsAfter } from '../../core/events/events-after.js';

/** What some turns have used and denied, together. */
export type Tally = Pick<OutcomeData, 'usage' | 'denied'>;

/** The tally of no turns. */
export const NO_TALLY: Tally = { usage: NO_USAGE, denied: [] };

/** Adds a turn that has been interrupted. A denial that it never delivered will be given again. */
export function tallyWith({ usage, denied }: Tally, { end }: StoredTurn): Tally {
  const { outcome } = end ?? {};
  return {
    usage: totalUsage([usage, outcome?.usage ?? NO_USAGE]),
    denied: !outcome || outcome.parkedAgain ? denied : [...denied, ...outcome.denied],
  };
}

/** Where the work that one turn began stands, however often it has been interrupted and taken up. */
export interface InterruptedWork {
  /** The latest turn of that work. */
  turn: StoredTurn;
  /** The turns before it. */
  earlier: Tally;
  /** What takes it up: a response to this parked request, or a new prompt. Absent if nothing should. */
  needs?: Request | 'prompt';
}

/** The id of the turn that is prompted to take up another. It follows from that one's, so any host can find it. */
export function successorId(turnId: string): string {
  return `after-${createHash('sha256').update(turnId).digest('hex').slice(0, 32)}`;
}

/** Follows a stored turn through those that took it up. Throws `cancelled` if its parked request was dismissed. */
export async function interruptedWorkOf(store: Store, sessionId: string, first: StoredTurn): Promise<InterruptedWork> {
  if (first.end?.outcome.status !== 'interrupted') return { turn: first, earlier: NO_TALLY };
  let turn = first;
  let earlier = NO_TALLY;
  const own = new Set([first.id]);
  const leftParked = new Set<string>();
  let isOvertaken = false;
  let lastSeq = first.seq;
  for await (const { type, data, turnId, seq } of eventsAfter(store, sessionId, first.seq)) {
    lastSeq = seq;
    if (type === 'request.parked' && turnId === turn.id) leftParked.add(data.id);
    if (type !== 'turn.queued' || turnId === null || data.origin === 'agent') continue;
    if (turnId === successorId(turn.id) || (data.continues && own.has(data.continues.request.turnId))) {
      earlier = tallyWith(earlier, turn);
      turn = (await store.turn(sessionId, turnId)) as StoredTurn;
      own.add(turnId);
      leftParked.clear();
    } else isOvertaken = true;
  }
  // Once somebody has given the session other work, the old task may no longer be wanted.
  if (isOvertaken || !turn.end) return { turn, earlier };

  const requests = await store.requests({ sessionId, status: ['parked', 'resolved'] });
  if (requests.some(({ id, status }) => status === 'resolved' && leftParked.has(id))) {
    // A response settles it too, in the commit that queues its turn, which may have come since the events were read.
    for await (const { type } of eventsAfter(store, sessionId, lastSeq)) {
      if (type === 'turn.queued') return interruptedWorkOf(store, sessionId, first);
    }
    const { usage } = tallyWith(earlier, turn);
    const details = { uncertain: true, sessionId, turnId: turn.id, usage };
    throw new ReinsError('cancelled', 'The turn was cancelled while its request was parked.', details);
  }
  const parked = requests.find(({ status, turnId }) => status === 'parked' && own.has(turnId));
  const { status, error } = turn.end.outcome;
  // A cancel that the agent had no time to confirm still ends the work.
  if (status === 'interrupted' && error?.code === 'cancelled') return { turn, earlier };
  return { turn, earlier, needs: parked ?? (status === 'interrupted' ? 'prompt' : undefined) };
}
