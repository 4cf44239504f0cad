import { useEffect, useState } from 'preact/hooks';

/** What a task has given, or its failure. Neither is set while it runs. */
export interface Loaded<Value> {
  value?: Value;
  error?: Error & { code?: string };
}

/** Runs a task once for each `key`. The result of an earlier key is never shown for a later one. */
export function useLoaded<Value>(key: string, load: () => Promise<Value>): Loaded<Value> {
  const [state, setState] = useState<Loaded<Value> & { key?: string }>({});
  // biome-ignore lint/correctness/useExhaustiveDependencies: the key stands for all that the task reads.
  useEffect(() => {
    let isWanted = true;
    load().then(
      (value) => isWanted && setState({ key, value }),
      (error: Error) => isWanted && setState({ key, error }),
    );
    return () => {
      isWanted = false;
    };
  }, [key]);
  return state.key === key ? state : {};
}
