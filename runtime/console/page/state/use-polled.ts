import type { ReadonlySignal } from '@preact/signals';
import { useEffect, useState } from 'preact/hooks';
import { call } from './api.js';

/** The last reply of a route. It is asked every second, and when `stir` changes, but never twice at once. */
export function usePolled<Reply>(route: string, stir?: ReadonlySignal<unknown>): Reply | undefined {
  const [reply, setReply] = useState<Reply>();
  useEffect(() => poll(() => call<Reply>('GET', route), setReply, stir), [route, stir]);
  return reply;
}

/** Reads every second, and when `stir` changes, until the result is called. A reply that comes after that is dropped. */
export function poll<Reply>(
  read: () => Promise<Reply>,
  use: (reply: Reply) => void,
  stir?: ReadonlySignal<unknown>,
): () => void {
  let isWanted = false;
  let isReading = false;
  let isOver = false;
  const ask = async (): Promise<void> => {
    isWanted = !document.hidden;
    if (isReading) return;
    isReading = true;
    while (isWanted && !isOver) {
      isWanted = false;
      // The overview and the feed meet the same failures, and report them.
      await read().then(
        (reply) => isOver || use(reply),
        () => {},
      );
    }
    isReading = false;
  };
  const timer = setInterval(ask, 1_000);
  const unsubscribe = stir?.subscribe(ask);
  void ask();
  return () => {
    isOver = true;
    clearInterval(timer);
    unsubscribe?.();
  };
}
