import type { SessionInfo } from './store.js';

/** The words of a search, in lower case. */
export function wordsOf(search: string): string[] {
  return search.toLowerCase().split(/\s+/).filter(Boolean);
}

/** See `SessionFilter.search`. A short word would be found by chance within an id, so only its start counts. */
export function isFoundBy({ id, title, model, cwd, sourceCwd = cwd }: SessionInfo, search: string): boolean {
  const text = [title, model, sourceCwd].join('\n').toLowerCase();
  return wordsOf(search).every((word) => text.includes(word) || id.toLowerCase().startsWith(word));
}
