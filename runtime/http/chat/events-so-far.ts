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
