import { ReinsError } from '../index.js';

/** The error of an opening that came too late for its rules, which must not be dropped in silence. */
export function rulesNotAdded(sessionId: string): ReinsError {
  const message = `Session "${sessionId}" is open already, so "rules" cannot be added. Close it first.`;
  return new ReinsError('conflict', message, { sessionId });
}
