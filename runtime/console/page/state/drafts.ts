// What a person has typed and not sent. It lasts as long as the tab, and belongs to one owner.

const PREFIX = 'reins.draft.';
const OWNER_KEY = 'reins.drafts-of';

/** The draft of a name, if there is one. */
export function draftOf<Draft>(name: string): Draft | undefined {
  return JSON.parse(sessionStorage.getItem(PREFIX + name) ?? 'null') ?? undefined;
}

/** Replaces a draft, or without one removes it. */
export function saveDraft(name: string, draft?: object): void {
  if (draft) sessionStorage.setItem(PREFIX + name, JSON.stringify(draft));
  else sessionStorage.removeItem(PREFIX + name);
}

/** Removes them all. */
export function dropDrafts(): void {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
}

/**
 * Drops the drafts of any other owner, and says whether the tab was another's. They go by owner, since a restart of
 * the server gives the same person a new token.
 */
export function passDraftsTo(owner = ''): boolean {
  const last = sessionStorage.getItem(OWNER_KEY);
  if (last === owner) return false;
  dropDrafts();
  sessionStorage.setItem(OWNER_KEY, owner);
  return last !== null;
}
