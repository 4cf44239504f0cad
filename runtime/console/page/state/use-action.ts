import { useRef, useState } from 'preact/hooks';
import { refresh } from './overview.js';

/** Something that a person asked the server to do. */
interface Action {
  busy: boolean;
  /** The message of the last failure. */
  error?: string;
  /** Runs a task, unless one is running, and then reads the overview again. */
  run(task: () => Promise<unknown>): Promise<void>;
}

/** The state of a button or a form that calls the server. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ busy: false });
  const running = useRef(false);
  const run = async (task: () => Promise<unknown>): Promise<void> => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    const error = await task().then(
      () => undefined,
      ({ message }: Error) => message,
    );
    await refresh();
    running.current = false;
    setState({ busy: false, error });
  };
  return { ...state, run };
}
