import { type Question, ReinsError, type Request, type Response, type Runtime } from '../index.js';
import { askApproval } from './ask-approval.js';
import { askQuestions } from './ask-questions.js';
import { discardTypeAhead, type ReadLine, readLine } from './read-line.js';
import type { Screen } from './screen.js';
import type { Stop } from './stop.js';

const NOBODY: Response = { type: 'deny', reason: 'Nobody is present to answer. Go on without this.' };

/** Gives each request a response: the person's on a terminal, and otherwise a denial. */
export class RequestDesk {
  /** The questions that there was no terminal to ask on. */
  readonly unanswered: Question[] = [];
  readonly #runtime: Runtime;
  readonly #screen: Screen;
  readonly #stop: Stop;
  /** For each request, what closes its prompt once no response is wanted. */
  readonly #closers = new Map<string, AbortController>();

  constructor(runtime: Runtime, screen: Screen, stop: Stop) {
    this.#runtime = runtime;
    this.#screen = screen;
    this.#stop = stop;
    runtime.observe().subscribe(({ type, data }) => {
      if (type === 'request.resolved' || type === 'request.expired') this.#closerOf(data.id).abort();
    });
    stop.cancel.addEventListener('abort', () => {
      for (const closer of this.#closers.values()) closer.abort();
    });
  }

  /** Resolves once the request has its response, or no longer wants one. */
  async attend(request: Request): Promise<void> {
    const { signal } = this.#closerOf(request.id);
    if (signal.aborted || this.#stop.cancel.aborted) return;
    if (!this.#screen.canAsk && request.kind === 'question') this.unanswered.push(...request.questions);
    const response = this.#screen.canAsk ? await this.#ask(request, signal) : NOBODY;
    if (signal.aborted) return;
    await this.#runtime.respond(request.id, response).catch((error: unknown) => {
      // Either the request has just ended, or the turn fails and its outcome says why.
      const moot = error instanceof ReinsError && (error.uncertain || signal.aborted);
      if (!moot) throw error;
    });
  }

  async #ask(request: Request, signal: AbortSignal): Promise<Response> {
    const screen = this.#screen;
    const interrupt = (): void => this.#stop.interrupt();
    const read: ReadLine = (prompt) => readLine(prompt, { screen, signal, interrupt });
    await discardTypeAhead(interrupt);
    if (signal.aborted) return NOBODY;
    return request.kind === 'approval'
      ? askApproval(request, screen, read)
      : askQuestions(request.questions, screen, read);
  }

  #closerOf(id: string): AbortController {
    const closer = this.#closers.get(id) ?? new AbortController();
    this.#closers.set(id, closer);
    return closer;
  }
}
