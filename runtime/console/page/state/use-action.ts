import { useRef, useState } from 'preact/hooks';
import { ApiError } from './api.js';
import { refresh, trouble } from './overview.js';

/** Something that a person asked the server to do. */
interface Action {
  busy: boolean;
  /** The message of the last failure. */
  error?: string;
  /** Whether that failure was the lack of any reply. */
  isLost: boolean;
  /**
   * Runs a task, and then reads the overview again. It does nothing while a task with the same `subject` runs, so
   * name what the task acts on where several buttons share the action.
   */
  run(task: () => Promise<unknown>, subject?: string): Promise<void>;
}

const UNCONFIRMED = "The server's reply was lost, though it answers again now. Check, and try again if need be.";

/** The state of a button or a form that calls the server. */
export function useAction(): Action {
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState<Error>();
  const running = useRef(new Set<string>()).current;
  const run = async (task: () => Promise<unknown>, subject = ''): Promise<void> => {
    if (running.has(subject)) return;
    running.add(subject);
    setBusy(true);
    setFailure(undefined);
    const error = await task().then(
      () => undefined,
      (error: Error) => error,
    );
    await refresh();
    running.delete(subject);
    setBusy(running.size > 0);
    if (error) setFailure(error);
  };
  const isLost = failure instanceof ApiError && failure.code === 'unreachable';
  return { busy, isLost, error: isLost && !trouble.value ? UNCONFIRMED : failure?.message, run };
}
