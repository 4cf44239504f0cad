import { ReinsError } from '../index.js';
import { HttpError } from './errors.js';

/** A request's JSON. The Content-Type is not asked for, since a form cannot send a bearer token. */
export async function readJson(request: Request, limit: number): Promise<unknown> {
  const text = await readText(request, limit);
  try {
    return JSON.parse(text || '{}');
  } catch {
    // The parser's own message quotes the text, which may hold a credential.
    throw new ReinsError('invalid_options', 'The body is not valid JSON. Send one JSON object, in UTF-8.');
  }
}

/** Hono's `bodyLimit` copies a request that has no length, which throws for the requests that Node's server makes. */
async function readText({ headers, body }: Request, limit: number): Promise<string> {
  const checkSize = (bytes: number): void => {
    if (bytes > limit)
      throw new HttpError('too_large', `The body is over this server's limit of ${limit} bytes. Send less.`);
  };
  checkSize(Number(headers.get('content-length')));
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling the rest would drop the connection before the refusal is sent.
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    checkSize(size);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
