import { createHash, randomUUID } from 'node:crypto';
import type { AnyActorRef } from 'xstate';
import type { WorkflowStep } from '../index.js';

/** What stopping an actor does to its work: ends it, leaves it to be continued, or leaves it to a runtime that is closing. */
export type Parting = 'cancel' | 'suspend' | 'detach';

/** What a workflow commits for one of our actors, beside its snapshot. */
export interface Member {
  readonly self: AnyActorRef;
  readonly key: string;
  readonly isActive: boolean;
  readonly steps: WorkflowStep[];
  readonly secrets: object | undefined;
}

/** Keeps what an actor has to tell its parent in its place among all that has happened while the workflow was suspended. */
export interface Ordering {
  /** Resolves when the machine has had all that came before a time, or before the result of a step. */
  reached(when: number | WorkflowStep): Promise<void>;
}

/** What our actors need of the workflow that they run in. */
export interface WorkflowScope {
  readonly owner: string | undefined;
  readonly parting: Parting;
  /** Set until a workflow that is carried on has caught up. */
  readonly backlog?: Ordering;
  keyOf(actor: AnyActorRef): string;
  join(member: Member): void;
  /** What the member of this key had as its `secrets` at the last commit. */
  secretsOf(key: string): object | undefined;
}

/** The workflow of each actor system that has one. */
export const scopes = new WeakMap<object, WorkflowScope>();

/** Leaves room for what a session's actor adds for each of its turns. */
const MAX_KEY_LENGTH = 180;

const randomKeys = new WeakMap<AnyActorRef, string>();

/**
 * A name for this run of an actor, to make its effect safe to repeat. A workflow starts an unfinished actor again after
 * a restart, with the same key. Each later entry into its state has another. Outside a workflow the key is random.
 *
 * The key is the workflow's id, followed by the id of each actor on the way down and how often that id has been started.
 * In a machine that has used over 200 ids, the count may skip ahead. A key of over 180 characters is replaced by its hash.
 *
 * @example
 * ```ts
 * import { effectKey } from 'agent-reins/actors';
 * import { fromPromise } from 'xstate';
 *
 * const charge = fromPromise(({ self }) =>
 *   fetch('https://example.com/charges', { method: 'POST', headers: { 'Idempotency-Key': effectKey(self) } }),
 * );
 * ```
 */
export function effectKey(self: AnyActorRef): string {
  const key = scopes.get(self.system)?.keyOf(self) ?? randomKeys.get(self) ?? randomUUID();
  if (!scopes.has(self.system)) randomKeys.set(self, key);
  return shortened(key, MAX_KEY_LENGTH);
}

/** An id, or its hash if it is longer than `limit`. */
export function shortened(id: string, limit: number): string {
  return id.length > limit ? createHash('sha256').update(id).digest('hex') : id;
}
