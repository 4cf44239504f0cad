import { createInterface } from 'node:readline';
import type { Context } from '../with-runtime.js';
import { isCommand, KEYS } from './help.js';

/** The prompts of a chat that has no terminal: each line of stdin. */
export async function* pipedPrompts({ screen, stop }: Context): AsyncGenerator<string> {
  const lines = createInterface({ input: process.stdin, signal: stop.cancel });
  try {
    for await (const line of lines) {
      const text = line.trim();
      if (isCommand(text, 'leave')) return;
      if (isCommand(text, 'help')) screen.note(`${KEYS}\n`, 'dim');
      else if (text) yield text;
    }
  } finally {
    lines.close();
  }
}
