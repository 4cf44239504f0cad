import { messageOf } from '../../../machines/contract/index.js';

/** Runs a caller's callback, and turns its throw or its rejection into a process warning. */
export function isolate(callback: () => unknown): void {
  try {
    const result = callback();
    if (result instanceof Promise) result.catch(warn);
  } catch (error) {
    warn(error);
  }
}

/** Reports what a subscriber has not handled. */
export function warn(error: unknown): void {
  process.emitWarning(`A subscriber did not handle an error: ${messageOf(error)}`, { code: 'REINS_SUBSCRIBER' });
}
