import { batch, computed, type Signal, signal } from '@preact/signals';
import { dropDrafts } from './drafts.js';

const KEY = 'reins.token';

/** The bearer token. It is kept for this origin, whose port is part of it, and all its tabs share it. */
export const token = signal(localStorage.getItem(KEY));

/** Whether the server's last verdict on the token was a refusal. A server that is away gives none. */
export const isRefused = signal(false);

/** The token under which the page shows data. Whatever was read under another must go. */
export const signedIn = computed(() => (isRefused.value ? null : token.value));

let lifetime = new AbortController();
signedIn.subscribe(() => {
  lifetime.abort();
  lifetime = new AbortController();
});

addEventListener('storage', () => use(localStorage.getItem(KEY)));

/** Aborts when the token changes or is refused. */
export function whileSignedIn(): AbortSignal {
  return lifetime.signal;
}

/** A signal for the server's data. It goes back to `initial` when the token changes or is refused. */
export function privateSignal<Value>(initial: Value): Signal<Value> {
  const made = signal(initial);
  signedIn.subscribe(() => {
    made.value = initial;
  });
  return made;
}

/** Keeps a token, or with `null` signs out, in every tab. */
export function keepToken(given: string | null): void {
  if (given === null) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, given);
  use(given);
}

function use(given: string | null): void {
  if (given === token.peek()) return;
  batch(() => {
    token.value = given;
    isRefused.value = false;
  });
  if (given === null) dropDrafts();
}
