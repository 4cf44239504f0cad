import type { Db } from './schema.js';
import type { AgentRecord, Store } from './store.js';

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

/** Whether any session or agent has a home. */
export async function isHomeUsed(db: Db, home: string): Promise<boolean> {
  for (const table of ['sessions', 'agents'] as const) {
    if (await db.selectFrom(table).select('id').where('home', '=', home).limit(1).executeTakeFirst()) return true;
  }
  return false;
}
