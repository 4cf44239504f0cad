import { batch } from '@preact/signals';
import type { ChoicesBody, SessionBody } from '../../../http/index.js';
import type { Request } from '../../../index.js';
import { linkTo } from './address.js';
import { type ApiError, call } from './api.js';
import { passDraftsTo } from './drafts.js';
import { pause } from './pause.js';
import { isRefused, privateSignal, token, whileSignedIn } from './token.js';

/** What every page may show. */
export interface Overview {
  choices: ChoicesBody;
  /** The most recently active of those that wait for a person. */
  sessions: SessionBody[];
  /** The oldest that wait. */
  requests: Request[];
  hasMoreRequests: boolean;
}

const PAGE = 50;

/** The last that the server said. It stays on show while the server is away. */
export const overview = privateSignal<Overview | undefined>(undefined);

/** Why the last look at the server failed. */
export const trouble = privateSignal<ApiError | undefined>(undefined);

let requestPages = 1;
let started = 0;
let shown = 0;

/** Keeps the overview current, for as long as the page is open. */
export async function watchServer(): Promise<never> {
  // After the calls under the old token have been cut off.
  token.subscribe(() => queueMicrotask(refresh));
  for (;;) {
    await pause(document.hidden ? 5_000 : 1_000);
    await refresh();
  }
}

/** Reads the overview now. It never rejects, and a slow answer never replaces a later one. */
export async function refresh(): Promise<void> {
  if (token.peek() === null) return;
  const [used, lifetime] = [token.peek(), whileSignedIn()];
  const order = ++started;
  const result = await read().catch((error: ApiError) => error);
  if (order < shown || lifetime.aborted || used !== token.peek()) return;
  shown = order;
  if (result instanceof Error) trouble.value = result;
  else show(result);
}

function show(read: Overview): void {
  // The address may name a session or a search of the last owner's.
  if (passDraftsTo(read.choices.owner)) location.replace(linkTo('sessions'));
  // This empties the private signals, so it comes first.
  isRefused.value = false;
  batch(() => {
    overview.value = read;
    trouble.value = undefined;
  });
}

/** Adds a page of later requests to the overview. */
export function showMoreRequests(): Promise<void> {
  requestPages++;
  return refresh();
}

async function read(): Promise<Overview> {
  const [choices, { requests, hasMore = false }, { sessions }] = await Promise.all([
    call<ChoicesBody>('GET', '/options'),
    call<{ requests: Request[]; hasMore?: true }>('GET', `/requests?limit=${requestPages * PAGE}`),
    call<{ sessions: SessionBody[] }>('GET', '/sessions?needsInput=true'),
  ]);
  return { choices, requests, hasMoreRequests: hasMore, sessions };
}
