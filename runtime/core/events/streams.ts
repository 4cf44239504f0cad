import type { Observable } from 'rxjs';
import { z } from 'zod';
import { ReinsError } from '../../../machines/contract/index.js';
import { parse } from '../options/parse.js';
import { isolatedObservable } from './rxjs.js';

/** Where a stream of events begins. */
export interface StreamOptions {
  /** The `seq` of the last event that you have, or `'now'`. Default: the start. */
  after?: number | 'now' | undefined;
}

/** Opens a paged stream that ends when `signal` aborts. */
export type Pages<T> = (signal: AbortSignal) => AsyncIterable<T[]>;

const streamOptions = z.strictObject({
  after: z.union([z.int().min(0), z.literal('now')], { error: "expected a seq or 'now'" }).optional(),
});

/** Checks `StreamOptions`, and returns the cursor. */
export function cursorOf(options: StreamOptions | undefined): number | 'now' {
  return parse(streamOptions, options ?? {}, 'stream options').after ?? 0;
}

/** The error for a cursor that no event of the session has had. */
export function cursorTooLate(after: number, lastSeq: number): ReinsError {
  return new ReinsError('invalid_options', `The cursor "after" is ${after}, but the session's last seq is ${lastSeq}.`);
}

/** The items of a paged stream, one by one. Unlike a generator's, its `return` also ends a wait for the next item. */
export function iterate<T>(open: Pages<T>): AsyncIterableIterator<T> {
  const abort = new AbortController();
  const pages = open(abort.signal)[Symbol.asyncIterator]();
  let page: T[] = [];
  let index = 0;
  /** The read of the next page, behind which calls that overlap wait. */
  let turning: Promise<IteratorResult<T>> | undefined;

  async function turn(): Promise<IteratorResult<T>> {
    try {
      for (let next = await pages.next(); !next.done && !abort.signal.aborted; next = await pages.next()) {
        page = next.value;
        index = 1;
        if (page.length > 0) return { done: false, value: page[0] as T };
      }
      return { done: true, value: undefined };
    } finally {
      turning = undefined;
    }
  }

  const iterator: AsyncIterableIterator<T> = {
    next() {
      if (turning) return turning.then(iterator.next, iterator.next);
      if (index < page.length) return Promise.resolve({ done: false, value: page[index++] as T });
      turning = turn();
      return turning;
    },
    async return() {
      page = [];
      abort.abort();
      await pages.return?.();
      return { done: true, value: undefined };
    },
    [Symbol.asyncIterator]: () => iterator,
  };
  return iterator;
}

/** The items of a paged stream as a cold observable: each subscription opens the stream anew. */
export function observe<T>(open: Pages<T>): Observable<T> {
  return isolatedObservable<T>((subscriber) => {
    const abort = new AbortController();
    const pump = async (): Promise<void> => {
      for await (const page of open(abort.signal)) for (const item of page) subscriber.next(item);
    };
    pump().then(
      () => subscriber.complete(),
      (error: unknown) => subscriber.error(error),
    );
    return () => abort.abort();
  });
}
