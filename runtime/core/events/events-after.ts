import type { ReinsEvent } from '../../../machines/contract/index.js';
import type { Store } from '../../../store/store.js';

/** The events that the store has of a session after a seq. */
export async function* eventsAfter(store: Store, sessionId: string, seq: number): AsyncGenerator<ReinsEvent> {
  for (let after: number | undefined = seq; after !== undefined; ) {
    const page: ReinsEvent[] = await store.events(sessionId, after);
    yield* page;
    after = page.at(-1)?.seq;
  }
}
