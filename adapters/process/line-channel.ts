import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type { EventEmitter } from 'node:events';
import { basename } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { messageOf, type ProcessSpec, ReinsError } from '../../machines/contract/index.js';
import { redactor } from '../shared/redact.js';
import { LineSplitter } from './line-splitter.js';
import { StderrTail } from './stderr-tail.js';
import { within } from './within.js';

/** What bounds a channel, and what its errors must not show. */
export interface ChannelOptions {
  maxFrameBytes: number;
  secrets: readonly string[];
  /** Set where lines are text for people, and no protocol's frames. */
  keepsEmptyLines?: boolean;
}

/** How long the first sign of an end waits for the rest. A descendant can hold the pipes open for ever. */
const DRAIN_MS = 250;

/** The three pipes of a child process: lines in, lines out, and one account of how they ended. */
export class LineChannel {
  /** Resolves, and never rejects, once no more lines will come. */
  readonly ended: Promise<ReinsError>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #program: string;
  readonly #stderr: StderrTail;
  #resolveEnded!: (error: ReinsError) => void;
  #reading = true;

  constructor(child: ChildProcessWithoutNullStreams, spec: ProcessSpec, options: ChannelOptions) {
    const { maxFrameBytes, secrets, keepsEmptyLines } = options;
    this.#child = child;
    this.#program = basename(spec.command);
    this.#stderr = new StderrTail(secrets);
    this.ended = new Promise((resolve) => {
      this.#resolveEnded = resolve;
    });

    const onLine = (line: string): void => {
      try {
        spec.onLine(line);
      } catch (error) {
        const reason = redactor(secrets)(messageOf(error));
        throw new ReinsError(
          'protocol',
          `${this.#program} sent a line that could not be handled. Check that its version is supported: ${reason}`,
          { uncertain: true },
        );
      }
    };
    const lines = new LineSplitter(maxFrameBytes, onLine, keepsEmptyLines);
    child.stdout.on('data', (chunk: Buffer) => this.#read(() => lines.push(chunk)));
    child.stderr.setEncoding('utf8').on('data', (text: string) => this.#stderr.push(text));
    void this.#drained().then(() => {
      this.#read(() => lines.end());
      this.#end(this.#crash());
    });
  }

  /** Writes one line. A broken pipe is only a symptom, so a failure rejects with the error of `ended`. */
  async write(line: string): Promise<void> {
    const { stdin } = this.#child;
    if (this.#reading && stdin.writable) {
      // Node reports no error for a write that was still under way when the pipe was destroyed.
      const written = await new Promise((resolve) => {
        stdin.write(`${line}\n`, (error) => resolve(!error && !stdin.destroyed));
      });
      if (written) return;
    }
    throw await this.ended;
  }

  async #drained(): Promise<void> {
    const { stdin, stdout, stderr } = this.#child;
    const exit = next(this.#child, 'exit');
    const stdoutClosed = next(stdout, 'close');
    const everything = Promise.all([exit, stdoutClosed, next(stderr, 'close')]);
    await Promise.race([exit, stdoutClosed, next(stdin, 'error')]);
    await within(DRAIN_MS, everything);
    // On a busy host the timer can fire before the pipes have had their turn.
    await setImmediate();
  }

  #read(step: () => void): void {
    if (!this.#reading) return;
    try {
      step();
    } catch (error) {
      this.#end(ReinsError.wrap(error, 'protocol', `Could not read from ${this.#program}`, { uncertain: true }));
    }
  }

  #end(error: ReinsError): void {
    this.#reading = false;
    this.#resolveEnded(error);
  }

  #crash(): ReinsError {
    const tail = this.#stderr.read();
    const detail = tail ? `Its stderr ended with:\n${tail}` : 'It wrote nothing to stderr; check its own logs.';
    return new ReinsError('crashed', `${this.#program} ${this.#howItEnded()}. ${detail}`, { uncertain: true });
  }

  #howItEnded(): string {
    const { exitCode, signalCode, stdout } = this.#child;
    if (signalCode !== null) return `was ended by ${signalCode}`;
    if (exitCode !== null) return `exited with code ${exitCode}`;
    return `closed its ${stdout.closed ? 'stdout' : 'stdin'} while still running`;
  }
}

/** Unlike `events.once`, this does not reject on an `error` event. */
function next(emitter: EventEmitter, event: string): Promise<unknown> {
  return new Promise((resolve) => emitter.once(event, resolve));
}
