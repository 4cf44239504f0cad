import { ReinsError } from '../../machines/contract/index.js';
import type { ConversationStore, CopyRecord, Piece } from '../conversation-store.js';
import type { Claim } from '../store.js';
import type { Access } from './access.js';
import type { Locks } from './backend.js';
import { type Db, PHASE } from './schema.js';

/** The copies of conversations, on any database that has a `Backend`. */
export class SqlConversations implements ConversationStore {
  readonly #access: Access;
  readonly #locks: Locks;

  constructor(access: Access, locks: Locks) {
    this.#access = access;
    this.#locks = locks;
  }

  async record(sessionId: string): ReturnType<ConversationStore['record']> {
    const row = await this.#access.read((db) =>
      db
        .selectFrom('conversations')
        .innerJoin('sessions', 'sessions.key', 'conversations.session_key')
        .select(['revision', 'seq', 'manifest'])
        .select((eb) =>
          eb
            .selectFrom('turns')
            .select('turns.key')
            .whereRef('turns.session_key', '=', 'sessions.key')
            .whereRef('end_seq', '>', 'conversations.seq')
            .where('phase', '>=', PHASE.started)
            .limit(1)
            .as('later'),
        )
        .where('sessions.id', '=', sessionId)
        .executeTakeFirst(),
    );
    return row && { revision: row.revision, seq: row.seq, manifest: row.manifest, isBehind: row.later !== null };
  }

  pieces(sessionId: string, part: string): Promise<Piece[]> {
    return this.#access.read((db) =>
      db
        .selectFrom('conversation_pieces')
        .innerJoin('sessions', 'sessions.key', 'conversation_pieces.session_key')
        .select(['part', 'start', 'data'])
        .where((eb) => eb.and({ id: sessionId, part }))
        .orderBy('start')
        .execute(),
    );
  }

  save(claim: Claim, record: CopyRecord, added: Piece[], droppedParts: string[]): Promise<void> {
    return this.#write(claim, async (db, key) => {
      const saved = await db
        .insertInto('conversations')
        .values({ session_key: key, ...record })
        .onConflict((conflict) =>
          conflict
            .column('session_key')
            .doUpdateSet(record)
            .where('conversations.revision', '=', record.revision - 1),
        )
        .returning('revision')
        .executeTakeFirst();
      if (!saved) throw new ReinsError('conflict', 'Another copy of the conversation was stored first.');
      for (const part of droppedParts) {
        await db.deleteFrom('conversation_pieces').where('session_key', '=', key).where('part', '=', part).execute();
      }
      for (const piece of added) {
        await db
          .insertInto('conversation_pieces')
          .values({ session_key: key, ...piece })
          .execute();
      }
    });
  }

  remove(claim: Claim): Promise<void> {
    return this.#write(claim, async (db, key) => {
      for (const table of ['conversation_pieces', 'conversations'] as const)
        await db.deleteFrom(table).where('session_key', '=', key).execute();
    });
  }

  #write({ sessionId, token }: Claim, work: (db: Db, key: number) => Promise<void>): Promise<void> {
    return this.#access.write(async (db) => {
      const lapsed = await this.#locks.sessions(db, [sessionId]);
      const session = await db
        .selectFrom('sessions')
        .select('key')
        .where((eb) => eb.and({ id: sessionId, claim: token }))
        .executeTakeFirst();
      if (!session || lapsed.length > 0) throw new ReinsError('conflict', 'This host does not hold the session.');
      await work(db, session.key);
    });
  }
}
