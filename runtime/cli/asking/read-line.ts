import { createInterface } from 'node:readline';
import { setImmediate, setTimeout } from 'node:timers/promises';
import type { Screen } from '../screen.js';

/** Reads a line, trimmed. It gives `undefined` after Ctrl-D, or once it is not wanted. `refused` is a last line that was no answer. */
export type ReadLine = (prompt: string, refused?: string) => Promise<string | undefined>;

/** Something that reads the terminal all the time, and so must be asked for the keys. */
export interface Keyboard {
  /** `ask` gets only what was typed for it, until `signal` aborts. */
  lend<Result>(signal: AbortSignal, ask: (read: ReadLine) => Promise<Result>): Promise<Result>;
}

interface Reading {
  screen: Screen;
  signal: AbortSignal;
  /** Called for Ctrl-C, which a terminal in raw mode sends as a key rather than as a signal. */
  interrupt(): void;
  /** Whether what is typed stays off the screen. */
  hidden?: boolean;
}

const CTRL_C = 3;
const DRAIN_MS = 50;

/** Reads one line from the terminal, with line editing. */
export function readLine(prompt: string, { screen, signal, interrupt, hidden }: Reading): Promise<string | undefined> {
  if (signal.aborted || !process.stdin.readable) return Promise.resolve(undefined);
  return new Promise((resolve) => {
    const echo = hidden ? { terminal: true } : { output: process.stderr };
    const lines = createInterface({ input: process.stdin, ...echo, prompt, signal });
    let line: string | undefined;
    lines.on('SIGINT', () => {
      lines.close();
      interrupt();
    });
    lines.on('SIGCONT', () => lines.prompt());
    lines.on('error', () => lines.close());
    lines.once('line', (text) => {
      line = text.trim();
      lines.close();
    });
    lines.once('close', () => {
      if (line === undefined || hidden) screen.leaveUnfinished();
      resolve(line);
    });
    if (hidden) process.stderr.write(prompt);
    lines.prompt();
  });
}

/** Drops what was typed so far, so that a stray `y` cannot approve something that was not yet on the screen. */
export async function discardTypeAhead(interrupt: () => void): Promise<void> {
  const drop = (keys: Buffer): void => {
    if (keys.includes(CTRL_C)) interrupt();
  };
  // Raw mode also releases a line that has not been entered.
  process.stdin.setRawMode(true).on('data', drop).resume();
  await setTimeout(DRAIN_MS);
  await setImmediate();
  process.stdin.off('data', drop).pause().setRawMode(false);
}
