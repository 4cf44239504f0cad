import { createContext, Script } from 'node:vm';

const context = createContext({});
const call = new Script('work()');

/**
 * The result of synchronous work, or nothing if it had to be stopped. Only V8 can stop a regular expression, and it runs no
 * `finally`, so the work must be safe to abandon anywhere.
 */
export function withinTime<Result>(timeout: number, work: () => Result): Result | undefined {
  context.work = work;
  try {
    return call.runInContext(context, { timeout });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined;
    throw error;
  } finally {
    context.work = undefined;
  }
}
