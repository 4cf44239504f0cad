import { type Question, ReinsError, type Request, type Response, type Turn } from '../../index.js';
import { idWord, suggest } from '../ids.js';
import type { Screen } from '../screen.js';
import type { Stop } from '../stop.js';
import type { Context } from '../with-runtime.js';
import { askApproval, askConfirmation } from './ask-approval.js';
import { askQuestions } from './ask-questions.js';
import { discardTypeAhead, type Keyboard, type ReadLine, readLine } from './read-line.js';
import { showTitle } from './show-request.js';

const NOBODY: Response = { type: 'deny', reason: 'Nobody is present to answer. Go on without this.' };

/** Gives each request a response: the person's on a terminal, and otherwise a denial, unless it is to wait. */
export class RequestDesk {
  /** The questions that there was no terminal to ask on. */
  readonly unanswered: Question[] = [];
  /** Whether requests are denied without anyone being asked. */
  readonly deniesAll: boolean;
  readonly #context: Context;
  /** For each request, what closes its prompt once no response is wanted. */
  readonly #closers = new Map<string, AbortController>();

  constructor(context: Context, wait: boolean) {
    this.#context = context;
    this.deniesAll = !context.screen.canAsk && !wait;
    context.runtime.observe().subscribe(({ type, data }) => {
      if (type === 'request.resolved' || type === 'request.expired') this.#closerOf(data.id).abort(type);
    });
  }

  /** Resolves once the request has its response, no longer wants one, or is left for `reins respond`. It gives the turn that it answered. */
  async attend(request: Request): Promise<Turn | undefined> {
    const { runtime, screen, stop } = this.#context;
    const signal = AbortSignal.any([this.#closerOf(request.id).signal, stop.cancel]);
    if (signal.aborted) return;
    if (!screen.canAsk && !this.deniesAll) {
      screen.note(`? Waiting for: ${suggest(this.#context, `respond ${idWord(request.id)}`)}`, 'yellow');
      return;
    }
    if (this.deniesAll && request.kind === 'question') this.unanswered.push(...request.questions);
    const response = this.deniesAll ? NOBODY : await askAbout(request, this.#context, signal);
    if (signal.reason === 'request.resolved') screen.note('Answered elsewhere.', 'dim');
    if (signal.aborted) return;
    const responded = await runtime.respond(request.id, response).catch((error: unknown) => {
      // Either the request has just ended, or the turn fails and its outcome says why.
      const moot =
        error instanceof ReinsError && (error.uncertain || signal.aborted || error.code === 'already_resolved');
      if (!moot) throw error;
    });
    return responded?.turn;
  }

  #closerOf(id: string): AbortController {
    const closer = this.#closers.get(id) ?? new AbortController();
    this.#closers.set(id, closer);
    return closer;
  }
}

/** Asks the person at the terminal. Once `signal` has aborted, the response means nothing. */
export async function askAbout(
  request: Request,
  { screen, stop, keyboard }: { screen: Screen; stop: Pick<Stop, 'interrupt'>; keyboard?: Keyboard },
  signal: AbortSignal,
): Promise<Response> {
  const ask = (read: ReadLine): Promise<Response> => {
    showTitle(request, (...line) => screen.note(...line));
    if (request.kind === 'question') return askQuestions(request.questions, screen, read);
    return request.title === undefined ? askApproval(request, screen, read) : askConfirmation(read);
  };
  screen.busy();
  if (keyboard) return keyboard.lend(signal, ask);
  const interrupt = (): void => stop.interrupt();
  await discardTypeAhead(interrupt);
  return signal.aborted ? NOBODY : ask((prompt) => readLine(prompt, { screen, signal, interrupt }));
}
