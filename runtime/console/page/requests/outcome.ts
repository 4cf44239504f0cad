import type { Request, Response } from '../../../index.js';
import { call, path } from '../state/api.js';
import { tell } from '../state/messages.js';
import { whileSignedIn } from '../state/token.js';
import { gistOf } from './gist.js';

/** A response that the server did not confirm. */
export interface Attempt {
  response: Response;
  error: Error & { uncertain?: boolean };
}

const WORDS: Record<Response['type'], [noun: string, outcome: string]> = {
  approve: ['approval', 'approved'],
  deny: ['denial', 'denied'],
  answer: ['answer', 'answered'],
  cancel: ['cancel', 'cancelled'],
};

/** Says what came of a request, other than by a confirmed response from this tab. While it still waits, its card says all. */
export async function tellOutcome(request: Request, attempt?: Attempt): Promise<void> {
  const lifetime = whileSignedIn();
  const now = await call<Request>('GET', path`/requests/${request.id}`).catch(() => undefined);
  if (lifetime.aborted || now?.status === 'pending' || now?.status === 'parked' || !(now || attempt)) return;
  const isAsWanted = !attempt || (attempt.response.type === now?.response?.type && attempt.response.type !== 'answer');
  tell({
    id: request.id,
    tone: isAsWanted ? 'warn' : 'bad',
    text: now ? wordsFor(now, attempt) : `What came of this request is not known. ${attempt?.error.message}`,
    subject: gistOf(request),
    // The session of a program's question has nothing more to show.
    sessionId: request.title === undefined ? request.sessionId : undefined,
  });
}

function wordsFor({ response }: Request, attempt: Attempt | undefined): string {
  const noun = attempt && WORDS[attempt.response.type][0];
  const outcome = response && WORDS[response.type][1];
  if (attempt?.error.uncertain)
    return `Your ${noun} was not confirmed. The request ${outcome ? `has been ${outcome}` : 'has expired'}.`;
  const sequel = response?.type === 'approve' ? ', so the work has gone ahead' : '';
  const fact = outcome ? `was ${outcome} elsewhere${sequel}` : 'has expired, and nothing waits for it any more';
  return `${attempt ? `Your ${noun} had no effect. ` : ''}This request ${fact}.`;
}
