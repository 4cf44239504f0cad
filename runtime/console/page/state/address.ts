import { batch, signal } from '@preact/signals';
import { dismiss, tell } from './messages.js';
import { signIn, tokenInLink } from './sign-in.js';

/** The parts of the path in the fragment, such as `['sessions', ID]`. */
export const address = signal<string[]>([]);

/** What follows a `?` in the fragment. */
export const query = signal(new URLSearchParams());

/** The link to a page. */
export function linkTo(...parts: string[]): string {
  return `#/${parts.map(encodeURIComponent).join('/')}`;
}

/** Changes the query without a new step in the history. An empty value removes its name. */
export function changeQuery(changes: Record<string, string>): void {
  const entries = Object.entries({ ...Object.fromEntries(query.peek()), ...changes });
  query.value = new URLSearchParams(entries.filter(([, value]) => value !== ''));
  showAddress();
}

/** Follows the address bar, and takes a token out of it at once. */
export function watchAddress(): void {
  const read = (): void => {
    const given = tokenInLink(location.hash);
    if (given !== null) {
      showAddress();
      void signIn(given).then((text) => (text ? tell({ id: 'link', tone: 'warn', text }) : dismiss('link')));
    }
    const [path = '', search] = location.hash.split('?');
    batch(() => {
      address.value = path.split('/').slice(1).filter(Boolean).map(decode);
      query.value = new URLSearchParams(search);
    });
  };
  addEventListener('hashchange', read);
  read();
}

function showAddress(): void {
  const search = String(query.peek());
  history.replaceState(history.state, '', linkTo(...address.peek()) + (search && `?${search}`));
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
