import type { Dialogs, Pi } from './pi-api.js';

/**
 * Pi reads no answer until its extensions have started, so one that waits for a dialog by then would end it.
 * Called before any other extension loads, this has dialogs return as dismissed until the first prompt.
 */
export function dismissEarlyDialogs(pi: Pi): void {
  let restore: (() => void) | undefined;
  pi.on('session_start', (_event, { ui }) => {
    const { select, input, confirm, editor } = ui;
    const dismissed: Dialogs = {
      select: unawaited(select, undefined),
      input: unawaited(input, undefined),
      confirm: unawaited(confirm, false),
      editor: unawaited(editor, undefined),
    };
    Object.assign(ui, dismissed);
    restore = () => Object.assign(ui, { select, input, confirm, editor });
  });
  pi.on('input', ({ source }) => {
    if (source === 'rpc') restore?.();
  });
}

/** The dialog is still sent, so that the adapter can report it. */
function unawaited<Args extends unknown[], Answer>(open: (...args: Args) => Promise<Answer>, answer: Answer) {
  return async (...args: Args): Promise<Answer> => {
    void open(...args);
    return answer;
  };
}
