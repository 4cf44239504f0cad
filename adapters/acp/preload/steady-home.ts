import { createHash } from 'node:crypto';

/** A `generateContent` request. A Google login's service wraps it in `request`. */
interface Request {
  request?: Request;
  contents?: unknown;
}

/**
 * Gemini CLI names its private home at the start of every request, and each launch has another, which would lose the prompt
 * cache. So the model knows it by a name that lasts. Gives what turns that name back in the JSON of a reply.
 */
export function nameHomeSteadily(home: string): (reply: string) => string {
  const { stringify } = JSON;
  const real = stringify(home).slice(1, -1);
  // With the hash, no file that the model writes holds this name by chance.
  const steady = `/gemini-home-${createHash('sha256').update(process.cwd()).digest('hex').slice(0, 12)}`;
  JSON.stringify = ((value: Request | undefined, ...format: []) => {
    const json = stringify(value, ...format);
    return Array.isArray((value?.request ?? value)?.contents) ? json.replaceAll(real, steady) : json;
  }) as typeof stringify;
  return (reply) => reply.replaceAll(steady, () => real);
}
