import type { ActorReport } from '../../../machines/charts/actor-setup.js';
import type { ReinsError, ReinsEvent } from '../../../machines/contract/index.js';
import type { Store } from '../../../store/store.js';
import type { WorkflowStep } from '../../../store/workflow-store.js';
import { eventsAfter } from '../../core/events/events-after.js';
import { interruptedWorkOf, successorId } from '../run/interrupted-work.js';

/** Something that has happened to a step, and when: a change to a request, or without a `report` the step's end. */
export interface Arrival {
  at: number;
  report?: Extract<ActorReport, { seq: number }>;
}

/** What the store has of a step's requests and its end, oldest first, through every turn that has taken it up. */
export async function arrivalsOf(store: Store, { sessionId, turnId }: WorkflowStep): Promise<Arrival[]> {
  const first = await store.turn(sessionId, turnId);
  if (!first) return [];
  const work = await interruptedWorkOf(store, sessionId, first).catch((error: ReinsError) => {
    // The dismissal of its parked request has ended it.
    if (error.code !== 'cancelled') throw error;
  });
  const endSeq = work && !work.needs ? work.turn.end?.seq : undefined;
  const arrivals: Arrival[] = [];
  const opened = new Set<string>();
  let [current, at] = [turnId, 0];
  for await (const event of eventsAfter(store, sessionId, first.seq)) {
    // The clocks of a session's holders may differ.
    at = Math.max(at, event.at);
    const isDismissed = !work && event.type === 'request.dismissed' && opened.has(event.data.id);
    if (event.seq === endSeq || isDismissed) return [...arrivals, { at }];
    const continued = event.type === 'turn.queued' ? event.data.continues?.request.turnId : undefined;
    if (event.type === 'turn.queued' && (continued === current || event.turnId === successorId(current)))
      current = event.turnId as string;
    const report = event.turnId === current && reportOf(event);
    if (!report) continue;
    arrivals.push({ at, report });
    if (report.type === 'request.opened') opened.add(report.request.id);
  }
  return arrivals;
}

function reportOf({ type, data, seq }: ReinsEvent): Arrival['report'] {
  if (type === 'request.created') return { type: 'request.opened', seq, request: data };
  if (type === 'request.resolved' || type === 'request.expired')
    return { type: 'request.settled', seq, requestId: data.id };
  if (type === 'turn.queued' && data.continues)
    return { type: 'request.settled', seq, requestId: data.continues.request.id };
  return undefined;
}
