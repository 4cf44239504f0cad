import type { ReadonlySignal } from '@preact/signals';
import { useEffect, useState } from 'preact/hooks';
import { call } from './api.js';

/** The last reply of a route. It is asked every second, and when `stir` changes, but never twice at once. */
export function usePolled<Reply>(route: string, stir?: ReadonlySignal<unknown>): Reply | undefined {
  const [reply, setReply] = useState<Reply>();
  useEffect(() => {
    let isWanted = false;
    let isReading = false;
    const read = async (): Promise<void> => {
      isWanted = !document.hidden;
      if (isReading) return;
      isReading = true;
      while (isWanted) {
        isWanted = false;
        // The overview and the feed meet the same failures, and report them.
        await call<Reply>('GET', route).then(setReply, () => {});
      }
      isReading = false;
    };
    const timer = setInterval(read, 1_000);
    const unsubscribe = stir?.subscribe(read);
    void read();
    return () => {
      clearInterval(timer);
      unsubscribe?.();
    };
  }, [route, stir]);
  return reply;
}
