import { useEffect, useState } from 'preact/hooks';
import { poll } from './use-polled.js';

/** What a task has given, or its latest failure. Neither is set at first. */
export interface Loaded<Value> {
  value?: Value;
  error?: Error & { code?: string };
}

/** The failures that pass once the server or its store is back. */
const PASSING = ['unreachable', 'runtime_closed', 'store'];

/** Runs a task for each `key`, until the server has answered it. The result of an earlier key is never shown for a later one. */
export function useLoaded<Value>(key: string, load: () => Promise<Value>): Loaded<Value> {
  const [state, setState] = useState<Loaded<Value> & { key?: string }>({});
  // biome-ignore lint/correctness/useExhaustiveDependencies: the key stands for all that the task reads.
  useEffect(() => {
    const read = (): Promise<Loaded<Value>> =>
      load().then(
        (value) => ({ value }),
        (error) => ({ error }),
      );
    const stop = poll(read, (result) => {
      setState({ key, ...result });
      if (!PASSING.includes(result.error?.code ?? '')) stop();
    });
    return stop;
  }, [key]);
  return state.key === key ? state : {};
}
