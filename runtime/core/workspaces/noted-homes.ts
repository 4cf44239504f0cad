import type { Services } from '../session/services.js';
import { discardHome, homeOn } from './homes.js';
import { Leftovers } from './leftovers.js';

// A host that deletes a session or an agent cannot reach the state folders of the others. So each host notes the homes
// that it has, and removes those that the store no longer needs.

type Host = Pick<Services, 'homes' | 'store'>;

/**
 * Notes that this host has a home, which the store knows by this path. It never rejects. The store learns of a session's
 * own home only once that has started, so `madeFor` names the session.
 */
export async function noteHome(home: string, { homes, store }: Host, madeFor = ''): Promise<void> {
  // A SQLite file is known by its path. One that is swapped for a while must not cost the other its homes.
  if (!store.lease) return;
  const note = { sessionId: madeFor, place: home, items: {} };
  try {
    const notes = await Leftovers.ofHomes(homes);
    if (await notes.find(note)) return;
    // A home whose row is not written yet would be swept while its agent runs.
    if (madeFor || (await store.isHomeUsed(home))) await notes.save(note);
  } catch {
    // The next launch notes it.
  }
}

/** Removes this host's homes that no session or agent needs, whichever host deleted the last of those. */
export async function sweepHomes({ homes, store }: Host): Promise<void> {
  const notes = await Leftovers.ofHomes(homes);
  const all = await notes.all();
  if (all.length === 0) return;
  const stored = new Set((await store.heads(all.flatMap(({ sessionId }) => sessionId || []))).map(({ id }) => id));
  const ownerless = all.filter(({ sessionId }) => !stored.has(sessionId));
  const unused = new Set(await store.unusedHomes(ownerless.map(({ place }) => place)));
  for (const note of ownerless.filter(({ place }) => unused.has(place))) {
    await discardHome(homeOn(homes, note.place), store);
    await notes.drop(note);
  }
}
