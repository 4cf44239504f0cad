import type { Rewind } from '../../machines/contract/index.js';
import type { CheckpointEntry } from '../checkpoint-entry.js';
import type { Db } from './schema.js';

/** Keeps a statement well under SQLite's limit on parameters. */
const IDS_PER_UPDATE = 1_000;

/** Adds to a session's entries. */
export async function writeCheckpoints(db: Db, sessionKey: number, entries: CheckpointEntry[]): Promise<void> {
  const rows = entries.map((entry) => ({ session_key: sessionKey, entry: JSON.stringify(entry) }));
  await db.insertInto('checkpoints').values(rows).execute();
}

/** See `Store.checkpoints`. */
export async function readCheckpoints(db: Db, sessionId: string): Promise<CheckpointEntry[]> {
  const rows = await db
    .selectFrom('checkpoints')
    .innerJoin('sessions', 'sessions.key', 'checkpoints.session_key')
    .select('entry')
    .where('sessions.id', '=', sessionId)
    .orderBy('checkpoints.key')
    .execute();
  return rows.map(({ entry }) => JSON.parse(entry));
}

/** Marks the turns that a rewind takes out of the conversation, and unmarks those that it brings back. */
export async function markRewound(db: Db, sessionKey: number, rewind: Rewind): Promise<void> {
  for (const [ids, rewound] of [[rewind.rewoundTurns, 1] as const, [rewind.restoredTurns, null] as const]) {
    for (let start = 0; start < ids.length; start += IDS_PER_UPDATE) {
      await db
        .updateTable('turns')
        .set({ rewound })
        .where('session_key', '=', sessionKey)
        .where('id', 'in', ids.slice(start, start + IDS_PER_UPDATE))
        .execute();
    }
  }
}
