import { EXIT } from './exit-codes.js';
import type { Screen } from './screen.js';

/** Turns signals, and the loss of stdout, into an orderly end. */
export class Stop {
  /** Set by the first reason to stop. */
  exitCode?: number;
  /** Whether an agent works for this process. Otherwise Ctrl-C has nothing to explain. */
  hasAgent = false;
  readonly #screen: Screen;
  #cancel = new AbortController();
  readonly #force = new AbortController();

  constructor(screen: Screen) {
    this.#screen = screen;
    process.on('SIGINT', () => this.interrupt());
    for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => this.#close(EXIT[signal]));
    process.stdout.on('error', (error) => this.#loseOutput(error));
  }

  /** Aborts when the start should be given up, or the turn cancelled. */
  get cancel(): AbortSignal {
    return this.#cancel.signal;
  }

  /** Aborts when the session should close without waiting for the agent to stop. */
  get force(): AbortSignal {
    return this.#force.signal;
  }

  /** Ctrl-C: the first cancels, and the second closes. `quietly` is for a caller that explains that itself. */
  interrupt({ quietly = false } = {}): void {
    if (this.force.aborted) return;
    const again = this.cancel.aborted;
    this.#screen.leaveUnfinished();
    if (!this.hasAgent || quietly) this.#screen.finishLine();
    else
      this.#screen.note(again ? 'Closing the agent.' : 'Cancelling. Press Ctrl-C again to close the agent.', 'yellow');
    if (again) this.#force.abort();
    this.#end(EXIT.SIGINT);
  }

  /** The terminal has gone, which its reader may learn before any signal comes. */
  hangUp(): void {
    this.#close(EXIT.SIGHUP);
  }

  /** Forgets a single Ctrl-C, once the turn that it cancelled is over. */
  carryOn(): void {
    if (this.exitCode !== EXIT.SIGINT || this.force.aborted) return;
    this.exitCode = undefined;
    this.#cancel = new AbortController();
  }

  /** Waits for some work that takes no signal, and rejects with the reason of `cancel` if that comes first. */
  race<Result>(work: Promise<Result>): Promise<Result> {
    const { cancel } = this;
    return new Promise((resolve, reject) => {
      work.then(resolve, reject);
      if (cancel.aborted) reject(cancel.reason);
      cancel.addEventListener('abort', () => reject(cancel.reason));
    });
  }

  #loseOutput(error: NodeJS.ErrnoException): void {
    if (this.exitCode !== undefined) return;
    // A reader that has had enough, such as `head`, is no fault to report.
    if (error.code !== 'EPIPE') this.#screen.note(`error: The answer could not be written: ${error.message}`, 'red');
    this.#end(error.code === 'EPIPE' ? EXIT.SIGPIPE : EXIT.failed);
  }

  /** Forces first, so that the turn is recorded as interrupted rather than cancelled. */
  #close(exitCode: number): void {
    this.#force.abort();
    this.#end(exitCode);
  }

  #end(exitCode: number): void {
    this.exitCode ??= exitCode;
    this.#cancel.abort();
  }
}
