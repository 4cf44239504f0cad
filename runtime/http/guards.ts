import { createHash, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import { HttpError } from './errors.js';
import type { Settings } from './options.js';
import { name } from './schemas.js';

/** What a request has been granted. Without an `owner`, it sees every owner's sessions. */
export interface Grant {
  owner?: string;
  manageAgents: boolean;
}

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/;

/** How long a verdict of `authorize` stands for a stream. Asking for each event would load the embedder's database. */
const VERDICT_MS = 10_000;

const caller = z.object({ owner: name, manageAgents: z.boolean().optional() });

/** Refuses a name that another site has pointed at this machine, and the pages of other sites. */
export function checkSite(request: Request, { hosts, origins }: Settings): void {
  const host = (request.headers.get('host') ?? new URL(request.url).host).toLowerCase();
  const hostname = host.replace(/:\d+$/, '');
  if (!LOOPBACK.test(hostname) && !hosts.includes(hostname)) {
    throw new HttpError('forbidden', 'This server does not answer to that Host. Use localhost, or have it allowed.');
  }
  const origin = request.headers.get('origin');
  if (origin !== null && ![`http://${host}`, `https://${host}`, ...origins].includes(origin)) {
    throw new HttpError('forbidden', 'Pages of that Origin may not call this server. Have it allowed.');
  }
}

/** Reads the bearer token, and says what it grants. */
export async function authenticate(request: Request, { token, authorize, manageAgents }: Settings): Promise<Grant> {
  const given = /^Bearer +(\S+)$/i.exec(request.headers.get('authorization') ?? '')?.[1];
  if (!given) throw new HttpError('unauthorized', 'Send the token in a header: "Authorization: Bearer TOKEN".');
  const refusal = new HttpError('unauthorized', 'The token is not valid. Get the current one from the operator.');
  if (token !== undefined && !timingSafeEqual(digest(given), digest(token))) throw refusal;
  if (!authorize) return { manageAgents };
  const verdict = await authorize(given, request);
  if (!verdict) throw refusal;
  // A hook that forgot the owner must not get the view of all owners.
  const { data } = caller.safeParse(verdict);
  if (!data) throw new TypeError('"authorize" must give { owner } with 1 to 200 characters, or nothing.');
  return { owner: data.owner, manageAgents: data.manageAgents ?? manageAgents };
}

/** Makes a check that a request still has its grant. It asks again only when the last verdict is old. */
export function grantWatch(request: Request, settings: Settings, { owner }: Grant): () => Promise<void> {
  let askedAt = performance.now();
  return async () => {
    if (performance.now() - askedAt < VERDICT_MS) return;
    const grant = await authenticate(request, settings);
    if (grant.owner !== owner) throw new HttpError('unauthorized', "The token is now another owner's. Sign in again.");
    askedAt = performance.now();
  };
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
