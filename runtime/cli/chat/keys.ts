import { createInterface, emitKeypressEvents, type Key } from 'node:readline';
import { PassThrough } from 'node:stream';

/** The terminal then marks a paste, whose line ends would otherwise each send a prompt. */
const MARK_PASTES = { on: '\x1b[?2004h', off: '\x1b[?2004l' };
/** How long an Esc waits for the rest of an arrow key's sequence. */
const ESCAPE_MS = 100;

/** Who gets what is typed. */
export interface KeyListener {
  press(key: Key): void;
  paste(text: string): void;
  enter(): void;
  /** An Enter that does not send. */
  breakLine(): void;
  /** The terminal has gone. */
  end(): void;
  /** The process is about to stop for Ctrl-Z, or has come back from that. */
  suspend(): void;
  resume(): void;
}

/** Reads the terminal key by key, until the result is called. */
export function readKeys(listener: KeyListener): () => void {
  const { stdin, stderr } = process;
  let pasted: string | undefined;
  let enters = 0;
  let previous: Key['name'];
  const take = (isTaken: boolean): void => {
    stdin.setRawMode(isTaken);
    if (process.env.TERM !== 'dumb') stderr.write(isTaken ? MARK_PASTES.on : MARK_PASTES.off);
  };
  const resume = (): void => {
    // Node skips a change to the mode that it believes the terminal to have.
    stdin.setRawMode(false);
    take(true);
    listener.resume();
  };
  const enter = (): void => {
    if (enters > 0) listener.enter();
    enters = 0;
  };
  const onKey = (_: unknown, key: Key): void => {
    const { name, ctrl, meta, sequence = '' } = key;
    const isCrLf = name === 'enter' && previous === 'return';
    previous = name;
    if (name === 'paste-end') {
      listener.paste(pasted ?? '');
      pasted = undefined;
    } else if (pasted !== undefined) pasted += sequence;
    else if (name === 'return' || name === 'enter') {
      if (meta) listener.breakLine();
      else if (!(isCrLf && enters > 0) && enters++ === 0) queueMicrotask(enter);
    } else {
      // Text that arrives together with an Enter before it is a paste that the terminal has not marked.
      if (ctrl) enter();
      for (; enters > 0; enters--) listener.breakLine();
      if (name === 'paste-start') pasted = '';
      else if (ctrl && name === 'z') {
        listener.suspend();
        take(false);
        process.kill(process.pid, 'SIGTSTP');
        resume();
      } else listener.press(key);
    }
  };
  emitKeypressEvents(stdin, createInterface({ input: new PassThrough(), escapeCodeTimeout: ESCAPE_MS }));
  // A terminal that has hung up fails each call, and its `end` says all there is to say.
  stdin.on('keypress', onKey).on('end', listener.end).on('error', listener.end).resume();
  take(true);
  return () => {
    take(false);
    stdin.off('keypress', onKey).off('end', listener.end).pause();
  };
}
