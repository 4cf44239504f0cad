import type { Topic } from '../store.js';
import type { Db } from './schema.js';

/** A topic, and after its colon an id or nothing. */
export type Notice = `${Topic}:${string}`;

const collectors = new WeakMap<Db, Set<Notice>>();

/** Has other hosts told of a change once this transaction is committed, if the database can do that. */
export function announce(db: Db, topic: Topic, id = ''): void {
  collectors.get(db)?.add(`${topic}:${id}`);
}

/** Gathers in `notices` what a transaction announces. */
export function collectNotices(db: Db, notices: Set<Notice>): void {
  collectors.set(db, notices);
}
