import { signal } from '@preact/signals';

const KEY = 'reins.token';

/** The bearer token. It is kept for this origin, whose port is part of it, and all its tabs share it. */
export const token = signal(localStorage.getItem(KEY));

addEventListener('storage', () => {
  token.value = localStorage.getItem(KEY);
});

/** The token in a link that the server printed, or in the fragment of one. */
export function tokenInLink(link: string): string | null {
  return new URLSearchParams(/#(token=.*)/.exec(link)?.[1]).get('token');
}

/** Keeps a token. Gives false for text that no header can hold. */
export function signIn(given: string): boolean {
  if (!/^[!-~]+$/.test(given)) return false;
  localStorage.setItem(KEY, given);
  token.value = given;
  return true;
}

/** Forgets the token, in every tab. */
export function signOut(): void {
  localStorage.removeItem(KEY);
  token.value = null;
}
