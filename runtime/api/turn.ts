import type { Observable } from 'rxjs';
import { copyJson, isTerminal, type OutcomeData, ReinsError, type ReinsEvent } from '../../machines/contract/index.js';
import { onAbort } from '../core/async/on-abort.js';
import { nextSlice } from '../core/async/time-slice.js';
import type { SessionSource, TurnSource } from '../core/events/sources.js';
import { cursorOf, iterate, observe, type Pages, type StreamOptions } from '../core/events/streams.js';
import { parse } from '../core/options/parse.js';
import { someText } from '../core/options/prompt.js';
import { type SteerOptions, steerOptions } from '../core/options/steer-options.js';
import type { Schema } from '../core/schema/compile-schema.js';
import { stillQueued } from '../core/turns/turn-error.js';

/** In characters. */
const LONG_ANSWER = 256 << 10;

/** How a turn ended. A failure is a value here. */
export interface Outcome<Output = unknown> extends Omit<OutcomeData, 'error'> {
  /** The answer as its schema parses it, if the turn had one and completed. */
  output?: Output;
  /** Set when the status is `failed` or `interrupted`. */
  error?: ReinsError;
}

/** An `Outcome` that narrows by its `status`: a completed one has its `output`, and a bad end its `error`. */
export type TurnOutcome<Output = unknown> = Outcome<Output> &
  (
    | { status: 'completed'; output: Output }
    | { status: 'cancelled' }
    | { status: 'failed' | 'interrupted'; error: ReinsError }
  );

/** A turn's text. Iterate it for the pieces as they come, or await it for the final answer. */
export type TurnText = AsyncIterable<string> & Pick<Promise<string>, 'then' | 'catch' | 'finally'>;

/** One prompt and all the work on it. */
export class Turn<Output = unknown> {
  /** The turn's id. */
  readonly id: string;
  /** The id of its session. */
  readonly sessionId: string;
  readonly #session: SessionSource;
  readonly #turn: TurnSource;
  readonly #schema?: Schema;

  constructor(session: SessionSource, turn: TurnSource, schema?: Schema) {
    this.#schema = schema;
    this.id = turn.id;
    this.sessionId = session.id;
    this.#session = session;
    this.#turn = turn;
  }

  /**
   * The turn's events, replayed and then live, up to its terminal event. Leaving the loop cancels nothing. Like
   * `outcome`, it fails with `session_closed` if the turn is left queued for the session's next owner.
   *
   * @example
   * ```ts
   * for await (const event of turn.events()) {
   *   if (event.type === 'tool.started') console.log(event.data.name);
   * }
   * ```
   */
  events(options?: StreamOptions): AsyncIterableIterator<ReinsEvent> {
    return iterate(this.#pages(options));
  }

  /** The same events as `events`, as an RxJS observable. */
  observe(options?: StreamOptions): Observable<ReinsEvent> {
    return observe(this.#pages(options));
  }

  /**
   * The text of its messages. Await it for the final answer, or iterate it for the pieces as they come. There,
   * ` [discarded]` follows any text that the agent took back. Either way it throws unless the turn completes.
   *
   * @example
   * ```ts
   * for await (const piece of turn.text()) process.stdout.write(piece);
   * ```
   */
  text(): TurnText {
    const final = async (): Promise<string> => completed(await this.outcome()).text;
    const events = (): AsyncIterable<ReinsEvent> => this.events();
    return {
      // biome-ignore lint/suspicious/noThenProperty: being awaitable is the contract.
      then: (onText, onError) => final().then(onText, onError),
      catch: (onError) => final().catch(onError),
      finally: (onEnd) => final().finally(onEnd),
      async *[Symbol.asyncIterator](): AsyncGenerator<string> {
        let current: string | undefined;
        for await (const event of events()) {
          // What has been yielded cannot be taken back, so it is marked.
          if (event.type === 'message.discarded' && event.data.messageId === current) {
            yield ' [discarded]';
            current = '';
          }
          if (event.type !== 'message.delta') continue;
          if (current !== undefined && current !== event.data.messageId) yield '\n\n';
          current = event.data.messageId;
          yield event.data.text;
        }
        await final();
      },
    };
  }

  /**
   * Resolves when the turn has ended, however it did. A failure is a value here, and is not thrown.
   *
   * @example
   * ```ts
   * const outcome = await turn.outcome();
   * if (outcome.status === 'failed') console.error(outcome.error.code);
   * ```
   */
  async outcome(): Promise<TurnOutcome<Output>> {
    return outcomeOf((await this.#turn.ended()).outcome, this.#schema);
  }

  /**
   * Waits for the turn's end, and gives a patch for `git apply` of the files that changed during it. It needs
   * `checkpoints`. It also works through {@link Runtime.viewSession}, and for a turn that has been rewound.
   */
  async diff(): Promise<string> {
    await this.#turn.ended();
    return this.#session.diff(this.id);
  }

  /**
   * Gives the running turn more text. Resolves when the agent has it, or fails with `turn_not_running`.
   *
   * @example
   * ```ts
   * await turn.steer('Leave the lock file alone');
   * ```
   */
  async steer(text: string, options: SteerOptions = {}): Promise<void> {
    const { id, onUsageLimit } = parse(steerOptions, options, 'steer options');
    await this.#turn.steer(parse(someText, text, 'steer'), { id, onUsageLimit }).catch(async (error: ReinsError) => {
      if (id === undefined || error.code !== 'turn_not_running' || !(await this.#hasTaken(id))) throw error;
    });
  }

  /**
   * Asks the agent to stop. It resolves once that wish is stored, so that it outlasts a crash, and gives `false` if the
   * turn had already ended. `outcome` says whether the agent stopped.
   *
   * @example
   * ```ts
   * await turn.cancel();
   * const { status } = await turn.outcome();
   * ```
   */
  async cancel(): Promise<boolean> {
    return this.#turn.cancel();
  }

  /** Whether the events so far have a steer of this id. */
  async #hasTaken(id: string): Promise<boolean> {
    const last = await this.#session.lastSeq();
    const { seq, end } = this.#turn;
    for await (const page of this.#read(seq - 1, new AbortController().signal)) {
      const own = page.filter((event) => event.turnId === this.id);
      if (own.some((event) => event.type === 'turn.steered' && event.data.id === id)) return true;
      if (page.some((event) => event.seq >= (end?.seq ?? last))) break;
    }
    return false;
  }

  #pages(options: StreamOptions | undefined): Pages<ReinsEvent> {
    const after = cursorOf(options);
    const from = after === 'now' ? after : Math.max(after, this.#turn.seq - 1);
    return (signal) => this.#own(after, this.#read(from, signal), signal);
  }

  /** Pages that have this turn's events, and may have those of others. */
  #read(after: number | 'now', signal: AbortSignal): AsyncIterable<ReinsEvent[]> {
    return this.#turn.pages?.(after, signal, this.#turn) ?? this.#session.pages(after, signal, this.#turn);
  }

  async *#own(
    after: number | 'now',
    pages: AsyncIterable<ReinsEvent[]>,
    signal: AbortSignal,
  ): AsyncGenerator<ReinsEvent[]> {
    const storedEnd = async (): Promise<TurnSource['end']> =>
      this.#turn.end ?? (await this.#session.findTurn(this.id))?.end;
    // A cursor may be past the terminal event, which would then never come.
    if (after === 'now' || after >= this.#turn.seq) {
      const end = await storedEnd();
      if (end && (after === 'now' || after >= end.seq)) return;
    }
    for await (const page of pages) {
      const own = page.filter((event) => event.turnId === this.id);
      yield own;
      if (own.some(isTerminal)) return;
    }
    if (!signal.aborted && !(after === 'now' && (await storedEnd()))) throw stillQueued(this.sessionId, this.id);
  }
}

/** A turn's outcome. The signal cancels the turn meanwhile, and a cancel that fails shows in the outcome. */
export function cancellableOutcome(turn: Turn, signal: AbortSignal | undefined): Promise<Outcome> {
  const cancel = (): void => void turn.cancel().catch(() => {});
  if (signal?.aborted) cancel();
  return turn.outcome().finally(onAbort(signal, cancel));
}

/** A stored outcome as callers get it. The store holds JSON, so a schema's defaults and transforms apply on the way out. */
export async function outcomeOf<Output>(stored: OutcomeData, schema: Schema | undefined): Promise<TurnOutcome<Output>> {
  // Storing a long answer has just held the event loop, and copying it would take as long again.
  if (stored.text.length > LONG_ANSWER) await nextSlice();
  const { error, ...outcome } = copyJson(stored);
  const parsed = outcome.outputSource && (await schema?.validate(outcome.output));
  if (parsed && 'issues' in parsed) {
    // After a restart the turn was judged by the JSON Schema alone, which has no refinements.
    const { output, outputSource: _, ...rest } = outcome;
    const message = `The stored answer does not fit the schema:\n${parsed.issues.join('\n')}`;
    const details = { uncertain: true, text: JSON.stringify(output) };
    return { ...rest, status: 'failed', error: new ReinsError('invalid_output', message, details) };
  }
  if (parsed) outcome.output = parsed.value;
  return (error ? { ...outcome, error: ReinsError.fromJSON(error) } : outcome) as TurnOutcome<Output>;
}

/** Returns an outcome that is `completed`, and throws the error of any other. */
export function completed<Output>(outcome: Outcome<Output>): Outcome<Output> {
  if (outcome.status === 'completed') return outcome;
  throw outcome.error ?? new ReinsError('cancelled', 'The turn was cancelled.', { uncertain: true });
}
