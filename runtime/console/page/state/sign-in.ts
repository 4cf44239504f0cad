import { type ApiError, request } from './api.js';
import { keepToken, signedIn } from './token.js';

/** The token in a link that the server printed, or in the fragment of one. */
export function tokenInLink(link: string): string | null {
  return new URLSearchParams(/#(token=.*)/.exec(link)?.[1]).get('token');
}

/** Takes a token, or says why not. One that may work gives way only to one that the server has accepted. */
export async function signIn(given: string): Promise<string | undefined> {
  if (!/^[!-~]+$/.test(given)) return 'That is no token. Use the whole link.';
  if (signedIn.peek() !== null) {
    const failure = await request('/options', {}, given).then(
      () => undefined,
      (error: ApiError) => error,
    );
    // The token in use may have been refused meanwhile, and is then no loss.
    if (failure && signedIn.peek() !== null) {
      return failure.code === 'unauthorized'
        ? 'The server refused the token in that link, so you stay signed in as before.'
        : 'The server did not confirm that link, so you stay signed in as before. Open it again to retry.';
    }
  }
  keepToken(given);
  return undefined;
}
