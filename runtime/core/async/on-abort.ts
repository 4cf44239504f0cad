import { deferred } from './deferred.js';

const listenersOf = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `listener` when a caller's signal aborts, until the returned function is called. One signal may serve a whole
 * fleet, for which Node would warn of its many listeners, and leak those that another signal removes.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal) return () => {};
  const listeners = listenersOf.get(signal) ?? listen(signal);
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/**
 * A controller that also aborts when any of `signals` does, and lets go of them once it has aborted. `AbortSignal.any`
 * would leak: Node keeps its result for as long as that has a listener, even after the abort.
 */
export function abortingWith(...signals: (AbortSignal | undefined)[]): AbortController {
  const controller = new AbortController();
  const aborted = signals.find((signal) => signal?.aborted);
  if (aborted) {
    controller.abort(aborted.reason);
    return controller;
  }
  for (const signal of signals) {
    const letGo = onAbort(signal, () => controller.abort(signal?.reason));
    controller.signal.addEventListener('abort', letGo);
  }
  return controller;
}

/** The result of `work`, or a rejection when the signal aborts, so that work which ignores it holds up nobody. */
export async function untilAborted<T>(signal: AbortSignal, work: () => T | Promise<T>): Promise<T> {
  signal.throwIfAborted();
  const aborted = deferred<never>();
  const stopListening = onAbort(signal, () => aborted.reject(signal.reason));
  try {
    return await Promise.race([aborted.promise, work()]);
  } finally {
    stopListening();
  }
}

/** As `untilAborted`, for any of several signals. */
export async function whileWanted<T>(signals: (AbortSignal | undefined)[], work: () => T | Promise<T>): Promise<T> {
  const call = abortingWith(...signals);
  return untilAborted(call.signal, work).finally(() => call.abort());
}

function listen(signal: AbortSignal): Set<() => void> {
  const listeners = new Set<() => void>();
  listenersOf.set(signal, listeners);
  signal.addEventListener('abort', () => {
    for (const listener of listeners) listener();
  });
  return listeners;
}
