import type { Observable } from 'rxjs';
import { copyJson, MAX_NESTING, ReinsError, type ReinsEvent } from '../../machines/contract/index.js';
import { mapInSlices } from '../core/async/time-slice.js';
import type { SessionSource, SessionStatus } from '../core/events/sources.js';
import { cursorOf, iterate, observe, type Pages, type StreamOptions } from '../core/events/streams.js';
import { identifier, parse } from '../core/options/parse.js';
import { Transcript, type TranscriptRow } from './transcript.js';
import { Turn } from './turn.js';

/** A transcript, and the `seq` of the last event that it includes. */
export interface Snapshot {
  rows: TranscriptRow[];
  seq: number;
}

/** A row has a few levels of its own around an agent's value. */
const ROW_NESTING = MAX_NESTING + 8;

/** The part of a session that only reads. {@link Runtime.viewSession} gives one for any stored session. */
export class SessionView {
  /** The session's id. */
  readonly id: string;
  readonly #source: SessionSource;

  constructor(source: SessionSource) {
    this.id = source.id;
    this.#source = source;
  }

  /** Where the session stands. If another runtime holds it, this is as of the view's latest read. */
  get status(): SessionStatus {
    return this.#source.status();
  }

  /**
   * The session's events, replayed and then live, until it is closed or retired. Leaving the loop cancels nothing.
   *
   * @example
   * ```ts
   * for await (const event of session.events()) console.log(event.seq, event.type);
   * ```
   */
  events(options?: StreamOptions): AsyncIterableIterator<ReinsEvent> {
    return iterate(this.#pages(options));
  }

  /** The same events as `events`, as an RxJS observable. */
  observe(options?: StreamOptions): Observable<ReinsEvent> {
    return observe(this.#pages(options));
  }

  /** What a person would read of the session so far: prompts, messages, tool calls, diffs and decisions. */
  async transcript(): Promise<TranscriptRow[]> {
    return (await this.snapshot()).rows;
  }

  /** The transcript and its place among the events. `new Transcript(rows)` continues it from `events({ after: seq })`. */
  async snapshot(): Promise<Snapshot> {
    const transcript = new Transcript();
    const last = await this.lastSeq();
    if (last === 0) return { rows: [], seq: 0 };
    let seq = 0;
    for await (const page of this.#source.pages(0, new AbortController().signal)) {
      for (const event of page) transcript.add(event);
      seq = page.at(-1)?.seq ?? seq;
      if (seq >= last) break;
    }
    // Rows share objects with events, and a store of an earlier release may hold any nesting.
    const rows = await mapInSlices(transcript.rows, (row) => copyJson(row, ROW_NESTING));
    for (const row of rows) {
      if (row.type !== 'decision' || row.request.status !== 'parked') continue;
      // Format 1 has no event for a dismissal. A store that fails leaves the row as the events have it.
      const stored = await this.#source.findRequest(row.request.id).catch(() => undefined);
      if (stored?.status === 'resolved') row.request.status = 'resolved';
    }
    return { rows, seq };
  }

  /** The `seq` of the latest event that can be read. */
  lastSeq(): Promise<number> {
    return this.#source.lastSeq();
  }

  /**
   * Resolves once a new view may have more to read than this one has read: the session has another event or owner, or has been
   * deleted. After `events()` has ended, it is how to wait for a reopening. Fails with the signal's reason.
   */
  changed({ signal }: { signal?: AbortSignal | undefined } = {}): Promise<void> {
    return this.#source.changed(signal);
  }

  /** A turn of this session, past or present. Fails with `not_found`. */
  async turn(id: string): Promise<Turn> {
    const turn = await this.#source.findTurn(parse(identifier, id, 'turn id'));
    if (!turn) throw new ReinsError('not_found', `Session "${this.id}" has no turn "${id}".`);
    return new Turn(this.#source, turn);
  }

  #pages(options: StreamOptions | undefined): Pages<ReinsEvent> {
    const after = cursorOf(options);
    return (signal) => this.#source.pages(after, signal);
  }
}
