import { ASK_KIND, ReinsError } from '../machines/contract/index.js';
import type { HeldBy, SessionInfo } from './store.js';

/** Another connection holds a lock, or the server is away. Unlike other failures, this is worth waiting out. */
export class StoreBusyError extends ReinsError {
  constructor(message: string, cause: unknown) {
    super('store', message, { cause });
  }
}

/** The error for a call on a store that is closed. */
export function storeClosed(): ReinsError {
  return new ReinsError('runtime_closed', 'The store has been closed. Read it from a new runtime.');
}

/** The error for a session that the store does not have. */
export function noSuchSession(sessionId: string): ReinsError {
  return new ReinsError(
    'not_found',
    `There is no session "${sessionId}" in this store. listSessions() shows those it has.`,
  );
}

/** The error for a session that a live runtime holds. */
export function sessionOwned(sessionId: string, heldBy?: HeldBy): ReinsError {
  return new ReinsError(
    'session_owned',
    `Session "${sessionId}" is open in ${describe(heldBy)}. Close it there first, or read it with viewSession().`,
    { sessionId },
  );
}

/** The error for a new session under an id that is taken. */
export function sessionExists(sessionId: string): ReinsError {
  return new ReinsError(
    'conflict',
    `Session "${sessionId}" exists. Continue it with openSession(), delete it, or choose another id.`,
    { sessionId },
  );
}

/** Fails if a call that needs an agent names the session of an ask. */
export function refuseAsk(info: SessionInfo | undefined): void {
  if (info?.kind !== ASK_KIND) return;
  throw new ReinsError(
    'unsupported',
    `Session "${info.id}" holds a program's question to a person, and has no agent. listRequests() shows those that wait.`,
    { sessionId: info.id },
  );
}

/** The error for a workflow that the store does not have. */
export function noSuchWorkflow(id: string): ReinsError {
  return new ReinsError('not_found', `There is no workflow "${id}" in this store. listWorkflows() shows those it has.`);
}

/** The error for a workflow that a live runtime runs. */
export function workflowOwned(id: string, heldBy?: HeldBy): ReinsError {
  return new ReinsError(
    'workflow_owned',
    `Workflow "${id}" is running in ${describe(heldBy)}. Stop it there first, or reach it with runtime.workflow().`,
  );
}

function describe(heldBy: HeldBy | undefined): string {
  return heldBy ? `process ${heldBy.pid} on ${heldBy.hostname}` : 'a running runtime';
}
