import { ReinsError, type Request, type Runtime, type SessionInfo, type WorkflowInfo } from '../index.js';
import { exactText } from './terminal-text.js';
import { type Context, usageError } from './with-runtime.js';

const GENERATED = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const SHORT_LENGTH = 8;
const MAX_CANDIDATES = 5;

/** Whether Reins made an id up, as opposed to someone naming it. */
export function isGenerated(id: string): boolean {
  return GENERATED.test(id);
}

/** An id as it is shown. A name stays whole. */
export function shortId(id: string): string {
  return isGenerated(id) ? id.slice(0, SHORT_LENGTH) : exactText(id);
}

/** An id as a word of a command that someone may paste into a shell. */
export function idWord(id: string): string {
  return shellWord(shortId(id));
}

/** Text as one word of a shell command. */
export function shellWord(text: string): string {
  return /^[\w./:@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** A command to paste, which works on the same store as this one. */
export function suggest({ store }: Context, words: string): string {
  return `reins ${words}${store === undefined ? '' : ` --store ${shellWord(store)}`}`;
}

/** The session that an id, or the start of one, names. */
export async function findSession(runtime: Runtime, given: string): Promise<SessionInfo> {
  return choose('session', given, await runtime.listSessions({ idPrefix: given }));
}

/** Settled requests count too, so that the start of an old id never answers a newer request. */
export async function findRequest(runtime: Runtime, given: string): Promise<Request> {
  const status = ['pending', 'parked', 'resolved', 'expired'] as const;
  return choose('request', given, await runtime.listRequests({ idPrefix: given, status: [...status] }));
}

/** The workflow that an id, or the start of one, names. */
export async function findWorkflow(runtime: Runtime, given: string): Promise<WorkflowInfo> {
  return choose('workflow', given, await runtime.listWorkflows({ idPrefix: given }));
}

/** The workflow to change. A name must be whole, since `issue-4` may mean one that is gone, and not `issue-42`. */
export async function findWorkflowToChange(runtime: Runtime, given: string): Promise<WorkflowInfo> {
  const found = await findWorkflow(runtime, given);
  if (found.id === given || isGenerated(found.id)) return found;
  throw usageError(`There is no workflow "${given}". To change ${idWord(found.id)}, give its whole name.`);
}

/** The one that is meant among those whose ids start with what was given. */
export function choose<Item extends { id: string }>(noun: string, given: string, items: Item[]): Item {
  const found = items.length === 1 ? items[0] : items.find(({ id }) => id === given);
  if (found) return found;
  if (items.length === 0) {
    throw new ReinsError('not_found', `There is no ${noun} "${given}" in this store. See \`reins ${noun}s\`.`);
  }
  const ids = items.slice(0, MAX_CANDIDATES).map(({ id }) => `\n  ${exactText(id)}`);
  throw usageError(`"${given}" starts the ids of ${items.length} ${noun}s. Give more of it:${ids.join('')}`);
}
