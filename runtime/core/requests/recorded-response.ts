import { isDeepStrictEqual } from 'node:util';
import { messageOf, type Request, type Response, type TurnInput } from '../../../machines/contract/index.js';
import type { Sealer } from '../../../store/sealing/sealer.js';
import type { Store } from '../../../store/store.js';
import { defined } from '../options/parse.js';
import { unpackOptions } from '../options/stored-options.js';
import { continuationOf } from './continuation.js';

// Only a session's owner knows all its agent's credentials, so only it can redact a response. One that another process
// records has its text sealed until an owner takes it up.

const SEALED = '[sealed]';

/** What `continues.sealed` holds. */
interface Whole {
  prompt: string;
  response: Response;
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
  // This fails if the session's secrets show that its owner has another key.
  const session = await store.session(request.sessionId);
  if (session) await unpackOptions(request.sessionId, session.options, sealer);
  const whole: Whole = { prompt: (await continuationOf(store, request, response)).prompt, response };
  return { ...input, continues: { request, response: shown, sealed: await sealer.seal(subjectOf(request), whole) } };
}

/**
 * A stored turn's input as its agent is to get it. Under another key the decision still holds, and the agent reads
 * `[sealed]` for the text: `fault` then says why.
 */
export async function unsealInput(input: TurnInput, sealer: Sealer): Promise<{ input: TurnInput; fault?: string }> {
  const { continues } = input;
  if (!continues?.sealed) return { input };
  try {
    const { prompt, response } = (await sealer.unseal(subjectOf(continues.request), continues.sealed)) as Whole;
    return { input: { ...input, prompt, continues: { ...continues, response } } };
  } catch (error) {
    const cause = messageOf((error as Error).cause ?? error);
    return {
      input,
      fault: `The response's text could not be unsealed (${cause}), so the agent reads "${SEALED}" for it. Give the process that responds the same sealKey or REINS_SEAL_KEY as this one.`,
    };
  }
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
