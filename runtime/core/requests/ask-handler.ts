import { handlerMachine } from '../../../machines/charts/handler-machine.js';
import { messageOf, type Request, type Response } from '../../../machines/contract/index.js';
import { Drivers } from '../async/drivers.js';
import type { Decision, RequestHandler } from '../options/session-options.js';

const drivers = new Drivers<{
  ask(): Promise<void>;
  give(response: Response): Promise<void>;
  warn(message: string): void;
}>();

const wiredHandler = handlerMachine.provide({
  actors: {
    ask: drivers.step(({ ask }) => ask()),
    deny: drivers.step(({ give }) => give({ type: 'deny', reason: 'The host could not decide on this.' })),
    cancel: drivers.step(({ give }) => give({ type: 'cancel' })),
  },
  actions: {
    warn: (scope) =>
      drivers
        .of(scope)
        .warn(
          `The onRequest handler failed, so its request is denied: ${messageOf((scope.event as { error?: unknown }).error)}`,
        ),
  },
});

/**
 * Gives `use` the handler's response to a request, unless it defers or `signal` aborts first. If either of them fails, `use` gets a
 * denial, and failing that a cancel, so that the agent is not left waiting.
 */
export async function askHandler<Result>(
  handler: RequestHandler,
  request: Request,
  { signal, use, warn }: { signal: AbortSignal; use(value: unknown): Result; warn(message: string): void },
): Promise<Result | undefined> {
  let result: Result | undefined;
  const give = async (value: Decision): Promise<void> => {
    if (!signal.aborted && value?.type !== 'defer') result = await use(responseTo(request, value));
  };
  const ask = async (): Promise<void> => give(await handler(structuredClone(request), { signal }));
  const { tellOn, ended } = drivers.run(wiredHandler, { ask, give, warn }, {});
  tellOn(signal, { type: 'settled' });
  await ended;
  return result;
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
