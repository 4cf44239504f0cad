import type { ReinsEvent, SessionView } from '../../index.js';

/** A session's events after a seq, without waiting for any that have yet to happen. */
export async function* eventsSoFar(view: SessionView, after = 0): AsyncGenerator<ReinsEvent> {
  const last = await view.lastSeq();
  if (after >= last) return;
  for await (const event of view.events({ after })) {
    yield event;
    if (event.seq >= last) return;
  }
}

/**
 * Hands out each turn's events, once, from one pass over a session. A turn's own stream would cost three statements for
 * each turn. What belongs to other turns is held for them, which is little while turns are asked for in order.
 */
export function byTurn(events: AsyncIterator<ReinsEvent>): (turnId: string) => AsyncGenerator<ReinsEvent> {
  const held = new Map<string, ReinsEvent[]>();
  return async function* (turnId) {
    const early = held.get(turnId) ?? [];
    held.delete(turnId);
    yield* early;
    for (let next = await events.next(); !next.done; next = await events.next()) {
      const { value: event } = next;
      if (event.turnId === turnId) yield event;
      else if (event.turnId !== null && !held.get(event.turnId)?.push(event)) held.set(event.turnId, [event]);
    }
  };
}
