import type { Readable } from 'node:stream';
import { addAbortSignal } from 'node:stream';
import { usageError } from '../with-runtime.js';

const MAX_MIB = 10;

/** All the text of a stream, without a byte order mark and with plain line ends. `name` stands for it in an error. */
export async function readText(stream: Readable, name: string, signal: AbortSignal): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of addAbortSignal(signal, stream) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > MAX_MIB << 20) break;
    }
  } catch (error) {
    throw usageError(`${name} cannot be read: ${(error as Error).message}`);
  }
  if (bytes > MAX_MIB << 20) throw usageError(`${name} is over the limit of ${MAX_MIB} MiB. Give less.`);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)).replace(/\r\n?/g, '\n');
  } catch {
    throw usageError(`${name} is not UTF-8 text. Save or convert it as UTF-8.`);
  }
}

/** Parses JSON. An error never quotes a `secret`. */
export function parseJson(text: string, name: string, { secret = false } = {}): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const detail = secret ? '' : ` (${(error as Error).message.replace(/\s+/g, ' ')})`;
    throw usageError(`${name} is not valid JSON${detail}. Correct it.`);
  }
}
