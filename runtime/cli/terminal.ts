import { once } from 'node:events';
import type { Request, RequestHandler, Response } from '../index.js';
import { askAbout } from './asking/request-desk.js';
import { showRequest } from './asking/show-request.js';
import { Screen } from './screen.js';
import { summary } from './terminal-text.js';

const screen = new Screen();

/** A process has one terminal, so all who use it stand in one line. */
let line: Promise<unknown> = Promise.resolve();

/**
 * Makes an `onRequest` that asks the person at the terminal, as `reins run` does, one request at a time and under
 * `title` (default: the session's id). With no terminal it prints the request, and leaves it for `reins respond`.
 */
export function askOnTerminal(title?: string): RequestHandler {
  return async (request, { signal }) => {
    const response = await inLine(async () => {
      signal.throwIfAborted();
      const origin =
        request.title === undefined || 'budget' in request ? `Session ${request.sessionId}` : 'This program asks';
      screen.note(`\n${summary(title ?? origin)}`, 'cyan');
      return screen.canAsk ? ask(request, signal) : leave(request);
    });
    if (!response && !signal.aborted) await once(signal, 'abort');
    if (!response || signal.aborted) throw signal.reason;
    return 'budget' in request && response.type === 'approve' ? { type: 'raise' } : response;
  };
}

/** Writes a line to stdout once no prompt is open, without the escapes and controls that an agent's text may hold. */
export function print(text: string): Promise<void> {
  return inLine(async () => screen.print([text]));
}

function inLine<Result>(work: () => Promise<Result>): Promise<Result> {
  const result = line.then(work);
  line = result.catch(() => {});
  return result;
}

/** Ctrl-C is no answer. It is the program's SIGINT, and a program that outlives that asks again. */
async function ask(request: Request, signal: AbortSignal): Promise<Response> {
  for (;;) {
    const pressed = new AbortController();
    const asking = { screen, stop: { interrupt: () => pressed.abort() } };
    const response = await askAbout(request, asking, AbortSignal.any([signal, pressed.signal]));
    if (signal.aborted) screen.note('It no longer waits here.', 'dim');
    if (signal.aborted || !pressed.signal.aborted) return response;
    screen.finishLine();
    process.kill(process.pid, 'SIGINT');
  }
}

function leave(request: Request): undefined {
  showRequest(request, (...span) => screen.note(...span));
  screen.note(`No terminal to ask on. Waiting for: reins respond ${request.id} --store FILE`, 'yellow');
}
