import { sql, type Updateable } from 'kysely';
import { prepared } from './prepared.js';
import { lastSeqOf } from './queries.js';
import { type Db, type EventRow, PHASE, type Schema } from './schema.js';

// The statements that every turn repeats.

type TurnName = { session_key: number; id: string };

/** A row for each open turn of some sessions, or one for a session that has none. */
export const selectOpenTurns = prepared((db: Db, ids: string[]) =>
  db
    .selectFrom('sessions')
    .leftJoin('turns', (join) => join.onRef('turns.session_key', '=', 'sessions.key').on('turns.end_seq', 'is', null))
    .select([
      'sessions.id',
      'sessions.key',
      'sessions.claim',
      'sessions.gist',
      'turns.id as turnId',
      'turns.key as turnKey',
      lastSeqOf,
    ])
    .where('sessions.id', 'in', ids),
);

export const insertEvents = prepared((db: Db, rows: EventRow[]) => db.insertInto('events').values(rows));

export const updateSession = prepared((db: Db, [key, columns]: [number, Updateable<Schema['sessions']>]) =>
  db.updateTable('sessions').set(columns).where('key', '=', key),
);

export const insertWaitingTurn = prepared((db: Db, row: TurnName & { seq: number; input: string }) =>
  db
    .insertInto('turns')
    .values({ ...row, phase: PHASE.waiting })
    .returning('key'),
);

export const updateTurnRow = prepared((db: Db, [name, columns]: [TurnName, Updateable<Schema['turns']>]) =>
  db
    .updateTable('turns')
    .set(columns)
    .where((eb) => eb.and(name))
    .returning(['key', 'seq']),
);

/** Moves a turn on to a phase, and never back. Either ends its wait for a usage limit. */
export const advanceTurn = prepared((db: Db, [name, phase]: [TurnName, number]) =>
  db
    .updateTable('turns')
    .set({ phase: sql`case when phase < ${phase} then ${phase} else phase end`, postponed: null })
    .where((eb) => eb.and(name)),
);

export const expireParked = prepared((db: Db, session_key: number) =>
  db
    .updateTable('requests')
    .set({ status: 'expired' })
    .where((eb) => eb.and({ session_key, status: 'parked' })),
);
