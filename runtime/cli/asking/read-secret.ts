import { type Context, usageError } from '../with-runtime.js';
import { readLine } from './read-line.js';
import { readText } from './read-text.js';

/** Reads a secret from a terminal without showing it, or else from stdin. */
export async function readSecret(name: string, { screen, stop }: Context): Promise<string> {
  const typed = process.stdin.isTTY
    ? await readLine(`${name} (not shown): `, {
        screen,
        signal: stop.cancel,
        interrupt: () => stop.interrupt(),
        hidden: true,
      })
    : await readText(process.stdin, 'Stdin', stop.cancel);
  stop.cancel.throwIfAborted();
  const secret = typed?.trim();
  if (!secret) throw usageError(`The ${name} is empty. Type it when asked, or pipe it to stdin.`);
  return secret;
}
