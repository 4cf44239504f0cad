import type { ReinsEvent } from '../../../machines/contract/index.js';
import type { Store } from '../../../store/store.js';
import { pace } from '../async/time-slice.js';

/** The events that the store has of a session after a seq. */
export async function* eventsAfter(store: Store, sessionId: string, seq: number): AsyncGenerator<ReinsEvent> {
  for (let after: number | undefined = seq, pages = 0; after !== undefined; pages++) {
    await pace(pages);
    const page: ReinsEvent[] = await store.events(sessionId, after);
    yield* page;
    after = page.at(-1)?.seq;
  }
}
