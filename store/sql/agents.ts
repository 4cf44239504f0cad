import { basename } from 'node:path';
import { sql } from 'kysely';
import type { AgentRecord, Store } from '../store.js';
import { forSessions } from './queries.js';
import type { Db } from './schema.js';

/** The stored agents that match a filter. */
export async function readAgents(db: Db, filter: Parameters<Store['agents']>[0] = {}): Promise<AgentRecord[]> {
  const rows = await db
    .selectFrom('agents')
    .selectAll()
    .where((eb) => eb.and(filter))
    .orderBy('name')
    .execute();
  return rows.map(({ options, sealed, created_at: createdAt, updated_at: updatedAt, ...row }) => ({
    ...row,
    options: { plain: JSON.parse(options), sealed },
    createdAt,
    updatedAt,
  }));
}

/** See `Store.saveAgent`. */
export async function writeAgent(db: Db, agent: AgentRecord, replaces: number | undefined): Promise<boolean> {
  const { options, createdAt, updatedAt, ...identity } = agent;
  const values = { options: JSON.stringify(options.plain), sealed: options.sealed, updated_at: updatedAt };
  const query =
    replaces === undefined
      ? db
          .insertInto('agents')
          .values({ ...identity, ...values, created_at: createdAt })
          .onConflict((conflict) => conflict.doNothing())
          .returning('id')
      : db
          .updateTable('agents')
          .set(values)
          .where((eb) => eb.and({ id: agent.id, updated_at: replaces }))
          .returning('id');
  return (await query.execute()).length > 0;
}

/** Whether any session or agent has a home, or a session borrows the login in it. */
export async function isHomeUsed(db: Db, home: string): Promise<boolean> {
  for (const table of ['sessions', 'agents'] as const) {
    if (await db.selectFrom(table).select('id').where('home', '=', home).limit(1).executeTakeFirst()) return true;
  }
  // The pattern only narrows the search. A home's own name has nothing that JSON or LIKE would escape.
  const rows = await db
    .selectFrom('sessions')
    .select('options')
    // A literal, as in the index that has only such rows.
    .where('options', 'like', sql.lit('%"copyLogin":true%'))
    .where('options', 'like', `%${basename(home)}%`)
    .execute();
  return rows.some(({ options }) => lenderOf(options) === home);
}

/** See `Store.unusedHomes`. Most homes are sessions', so those are ruled out in bulk. */
export async function unusedHomes(db: Db, homes: string[]): Promise<string[]> {
  const rows = await forSessions(homes, (some) =>
    db.selectFrom('sessions').select('home').distinct().where('home', 'in', some).execute(),
  );
  const ofSessions = new Set(rows.map(({ home }) => home));
  const unused: string[] = [];
  for (const home of homes) if (!ofSessions.has(home) && !(await isHomeUsed(db, home))) unused.push(home);
  return unused;
}

/** The stored agent's home whose login a session copies at each launch, by the JSON of its options. */
export function lenderOf(options: string): string | undefined {
  const { copyLogin, storedAgent } = JSON.parse(options);
  return copyLogin === true ? storedAgent?.home : undefined;
}
