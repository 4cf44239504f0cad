import type { Observable } from 'rxjs';
import { ReinsError, type ReinsEvent } from '../../machines/contract/index.js';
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

/** The reading half of a session. */
export class SessionView {
  readonly id: string;
  readonly #source: SessionSource;

  constructor(source: SessionSource) {
    this.id = source.id;
    this.#source = source;
  }

  get status(): SessionStatus {
    return this.#source.status();
  }

  /** The session's events, replayed and then live, until it is closed or retired. Leaving the loop cancels nothing. */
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
    for await (const event of this.events()) {
      transcript.add(event);
      seq = event.seq;
      if (seq >= last) break;
    }
    return { rows: structuredClone(transcript.rows), seq };
  }

  /** The `seq` of the latest event that can be read. */
  lastSeq(): Promise<number> {
    return this.#source.lastSeq();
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
