import { messageOf, type Request, type Response } from '../../../machines/contract/index.js';
import type { Decision, RequestHandler } from '../options/session-options.js';

const FALLBACKS: Response[] = [{ type: 'deny', reason: 'The host could not decide on this.' }, { type: 'cancel' }];

/**
 * Gives `use` the handler's response to a request, unless it defers or `signal` aborts first. If either of them fails, `use` gets a
 * denial, and failing that a cancel, so that the agent is not left waiting.
 */
export async function askHandler<Result>(
  handler: RequestHandler,
  request: Request,
  { signal, use, warn }: { signal: AbortSignal; use(value: unknown): Result; warn(message: string): void },
): Promise<Result | undefined> {
  for (const fallback of [undefined, ...FALLBACKS]) {
    try {
      const value = fallback ?? (await handler(structuredClone(request), { signal }));
      return signal.aborted || value?.type === 'defer' ? undefined : await use(responseTo(request, value));
    } catch (error) {
      if (!signal.aborted) warn(`The onRequest handler failed, so its request is denied: ${messageOf(error)}`);
    }
  }
  return undefined;
}

/** A handler that approves everything would otherwise raise a budget without end. */
function responseTo(request: Request, decision: Decision): Decision {
  const budget = request.kind === 'approval' ? request.budget : undefined;
  if (decision?.type === 'approve' && budget?.wasRaised)
    throw new Error("The budget has been raised before. To raise it again, return { type: 'raise' }.");
  if (decision?.type !== 'raise') return decision;
  if (!budget) throw new Error("'raise' answers only a request that has a budget.");
  return { type: 'approve' };
}
