import { signal } from '@preact/signals';
import { type ApiError, request } from './api.js';
import { signIn, token, tokenInLink } from './token.js';

/** The parts of the path in the fragment, such as `['sessions', ID]`. */
export const address = signal<string[]>([]);

/** The link to a page. */
export function linkTo(...parts: string[]): string {
  return `#/${parts.map(encodeURIComponent).join('/')}`;
}

/** Follows the address bar, and takes a token out of it at once. */
export function watchAddress(): void {
  const read = (): void => {
    const given = tokenInLink(location.hash);
    if (given !== null) {
      history.replaceState(null, '', linkTo(...address.value));
      void adopt(given);
    }
    address.value = location.hash.split('/').slice(1).filter(Boolean).map(decode);
  };
  addEventListener('hashchange', read);
  read();
}

/** An old link, or one that another site made up, must not put out a token that works. */
async function adopt(given: string): Promise<void> {
  if (token.peek() !== null) {
    const answer = await request('/options', {}, given).catch((error: ApiError) => error.code);
    if (answer === 'unauthorized') return;
  }
  signIn(given);
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
