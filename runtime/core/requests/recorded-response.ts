import { isDeepStrictEqual } from 'node:util';
import { ReinsError, type Request, type Response, type TurnInput } from '../../../machines/contract/index.js';
import type { Sealer } from '../../../store/sealing/sealer.js';
import type { Store } from '../../../store/store.js';
import { defined } from '../options/parse.js';
import { continuationOf } from './continuation.js';

// Only a session's owner knows all its agent's credentials, so only it can redact a response. One that another process
// records has its text sealed until an owner takes it up.

const SEALED = '[sealed]';
const KEY_CHECK = 'key check';

/** What `continues.sealed` holds. */
interface Whole {
  prompt: string;
  response: Response;
}

/** Adds its owner's `keyCheck` to a turn whose responses may be recorded. An owner that has no key adds none. */
export async function withKeyCheck(input: TurnInput, sealer: Sealer): Promise<TurnInput> {
  if (!input.awaited) return input;
  return defined({ ...input, keyCheck: await sealer.seal(KEY_CHECK, null).catch(() => undefined) });
}

/** The continuation to store for a session that nobody holds. A response with no text of its own needs no seal key. */
export async function recordedContinuation(
  { store, sealer }: { store: Store; sealer: Sealer },
  request: Request,
  response: Response,
): Promise<TurnInput> {
  const shown = withoutText(request, response);
  const input = await continuationOf(store, request, shown);
  if (isDeepStrictEqual(shown, response)) return input;
  await requireOwnersKey(request, input, sealer);
  const whole: Whole = { prompt: (await continuationOf(store, request, response)).prompt, response };
  return { ...input, continues: { request, response: shown, sealed: await sealer.seal(subjectOf(request), whole) } };
}

/** A stored turn's input as its agent is to get it. Fails with `seal_key`. */
export async function unsealInput(input: TurnInput, sealer: Sealer): Promise<TurnInput> {
  const { continues } = input;
  if (!continues?.sealed) return input;
  const { request, sealed } = continues;
  const { prompt, response } = (await sealer.unseal(subjectOf(request), sealed, request.sessionId)) as Whole;
  return { ...input, prompt, continues: { ...continues, response } };
}

/** Refuses to seal text that the turn's program could not open. */
async function requireOwnersKey({ sessionId }: Request, { keyCheck }: TurnInput, sealer: Sealer): Promise<void> {
  if (keyCheck) return void (await sealer.unseal(KEY_CHECK, keyCheck, sessionId));
  throw new ReinsError(
    'seal_key',
    `The program of session "${sessionId}" had no seal key, so it could not read this response's text. ` +
      'Respond while that program runs, or without text. Nothing was changed.',
  );
}

/** The options of a question are in the store already. */
function withoutText(request: Request, response: Response): Response {
  if (response.type === 'approve') return defined({ ...response, rule: response.rule && SEALED });
  if (response.type === 'deny') return defined({ ...response, reason: response.reason && SEALED });
  if (response.type !== 'answer' || request.kind !== 'question') return response;
  const labels = request.questions.flatMap(({ options = [] }) => options.map(({ label }) => label));
  const shown = (answer: string): string => (labels.includes(answer) ? answer : SEALED);
  const answers = Object.entries(response.answers).map(([id, answer]) => [
    id,
    Array.isArray(answer) ? answer.map(shown) : shown(answer),
  ]);
  return { ...response, answers: Object.fromEntries(answers) };
}

function subjectOf({ id }: Request): string {
  return `response\n${id}`;
}
