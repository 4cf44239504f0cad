import { signal } from '@preact/signals';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { Transcript } from '../../../api/transcript.js';
import type { ErrorBody, SnapshotBody } from '../../../http/index.js';
import type { ReinsEvent, TranscriptRow } from '../../../index.js';
import { ApiError, path, request } from './api.js';
import { pause } from './pause.js';

const RETRY_MS = 1_000;
/** The server writes every 15 s. A connection can die without a word, as when a laptop sleeps. */
const SILENCE_MS = 40_000;

/** One session's transcript, kept current through lost connections and restarts of the server. */
export class Feed {
  /** Absent until the snapshot has come. It changes at most once a frame. */
  readonly rows = signal<TranscriptRow[] | undefined>(undefined);
  /** Changes after each event that may have moved a machine or the session's status. */
  readonly moves = signal(0);
  /** Why the transcript is not being followed just now. */
  readonly error = signal<ApiError | undefined>(undefined);
  readonly #id: string;
  #transcript = new Transcript();
  #cursor?: number;
  #frame?: number;

  constructor(id: string) {
    this.#id = id;
  }

  /** Follows the session until a signal aborts. */
  async follow(left: AbortSignal): Promise<void> {
    while (!left.aborted) {
      const connection = new AbortController();
      const drop = (): void => connection.abort();
      const signal = AbortSignal.any([left, connection.signal]);
      // A browser allows six connections to a server, so a hidden tab gives its own up.
      document.addEventListener('visibilitychange', drop, { signal });
      let watchdog: number | undefined;
      const onLife = (): void => {
        clearTimeout(watchdog);
        watchdog = window.setTimeout(drop, SILENCE_MS);
      };
      if (!document.hidden) await this.#read(signal, onLife).catch((error) => signal.aborted || this.#fail(error));
      clearTimeout(watchdog);
      drop();
      await pause(RETRY_MS);
    }
  }

  async #read(signal: AbortSignal, onLife: () => void): Promise<void> {
    onLife();
    const query = this.#cursor === undefined ? '' : `?after=${this.#cursor}`;
    const { body } = await request(path`/sessions/${this.#id}/events` + query, { signal });
    const frames = body
      ?.pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream({ onComment: onLife }))
      .getReader();
    if (this.#cursor !== undefined) this.error.value = undefined;
    for (let next = await frames?.read(); next?.value; next = await frames?.read()) {
      onLife();
      const { event, data } = next.value;
      if (event === 'error') throw new ApiError((JSON.parse(data) as ErrorBody).error);
      if (event === 'snapshot') this.#restart(JSON.parse(data));
      else this.#add(JSON.parse(data));
      this.#frame ??= requestAnimationFrame(() => {
        this.#frame = undefined;
        this.rows.value = this.#transcript.rows;
      });
    }
  }

  #restart({ rows, seq }: SnapshotBody): void {
    this.#transcript = new Transcript(rows);
    this.#cursor = seq;
    this.error.value = undefined;
  }

  #add(event: ReinsEvent): void {
    this.#transcript.add(event);
    this.#cursor = event.seq;
    if (/^(session|turn|request)\.|^usage$/.test(event.type)) this.moves.value++;
  }

  /**
   * A server that died may have sent text that it never stored, so only a snapshot is sure to agree with the next one.
   * The rows stay on show until that comes.
   */
  #fail(error: unknown): void {
    this.#cursor = undefined;
    if (error instanceof ApiError) this.error.value = error;
  }
}
