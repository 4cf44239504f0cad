import { type Expression, type SqlBool, sql } from 'kysely';
import type { PlacedStep, WorkflowFilter, WorkflowInfo, WorkflowMessage } from '../workflow-store.js';
import { cursorAt, positionOf } from './cursor.js';
import { unescapeText } from './escape-text.js';
import { hasOpenRequest, hasOpenTurn, heldByOf } from './listing.js';
import { startsWith } from './matching.js';
import type { Db, WorkflowRow } from './schema.js';

/** What a listing reads of a workflow. */
export type ListedRow = Omit<WorkflowRow, 'snapshot' | 'chart' | 'sealed' | 'generation'> & { needsInput: SqlBool };

/** Starts from the open requests, which are few, where a workflow's steps may be many. */
const needsInput = sql<SqlBool>`workflows.key in (
  select workflow_key from requests
  join sessions on sessions.key = requests.session_key
  join workflow_steps on workflow_steps.session_id = sessions.id
  where requests.status in ('pending', 'parked'))`;

/** Whether an active workflow has a step in the `sessions` row in scope. */
export const servesWorkflow: Expression<SqlBool> = sql`exists (
  select 1 from workflow_steps join workflows on workflows.key = workflow_key
  where session_id = sessions.id and workflows.status = 'active')`;

/** A page of the workflows that match a filter, and have one of `ids` if there are any. */
export function readWorkflows(db: Db, filter: WorkflowFilter, ids?: string[]): Promise<ListedRow[]> {
  const { idPrefix, needsInput: waits, sessionId, limit, after, ...columns } = filter;
  let query = db
    .selectFrom('workflows')
    .select(['key', 'id', 'machine', 'status', 'state', 'owner', 'holder', 'claim', 'traces', 'version'])
    .select(['created_at', 'updated_at', needsInput.as('needsInput')])
    .where('status', 'is not', null)
    .where((eb) => eb.and(columns));
  if (ids) query = query.where('id', 'in', ids);
  if (idPrefix !== undefined) query = query.where(startsWith('id', idPrefix));
  if (waits !== undefined) query = query.where((eb) => (waits ? needsInput : eb.not(eb.parens(needsInput))));
  if (sessionId !== undefined)
    query = query.where(
      'key',
      'in',
      db.selectFrom('workflow_steps').select('workflow_key').where('session_id', '=', sessionId),
    );
  if (after !== undefined) query = query.where(sql<SqlBool>`(updated_at, key) < (${sql.join(positionOf(after))})`);
  if (limit !== undefined) query = query.limit(limit);
  return query.orderBy('updated_at', 'desc').orderBy('key', 'desc').execute();
}

/** What a listing shows of a row. */
export function toWorkflowInfo(row: ListedRow, live: boolean): WorkflowInfo {
  const { id, machine, status, owner, version, created_at: createdAt, updated_at: updatedAt } = row;
  return {
    ...{ id, machine, status, state: JSON.parse(row.state as string), live, needsInput: Boolean(row.needsInput) },
    ...(live && { heldBy: heldByOf(row) }),
    ...(owner !== null && { owner }),
    ...{ version, createdAt, updatedAt, cursor: cursorAt(updatedAt as number, row.key) },
  } as WorkflowInfo;
}

/** See `WorkflowStore.steps`. */
export async function readSteps(db: Db, workflowKey: number, unsettled: boolean): Promise<PlacedStep[]> {
  const rows = await db
    .selectFrom('workflow_steps')
    .select(['session_id as sessionId', 'turn_id as turnId', 'state_id as stateId'])
    .where('workflow_key', '=', workflowKey)
    .$if(unsettled, (query) =>
      query.where(
        sql<SqlBool>`exists (select 1 from sessions where id = session_id and (${hasOpenRequest} or ${hasOpenTurn}))`,
      ),
    )
    .orderBy('key')
    .execute();
  return rows.map((row) => ({ ...row, stateId: unescapeText(row.stateId) }));
}

/** See `WorkflowStore.messages`. */
export async function readWorkflowMessages(db: Db, holder: string): Promise<WorkflowMessage[]> {
  const rows = await db
    .selectFrom('workflow_messages')
    .select(['key', 'event'])
    .select(sql<string>`(select id from workflows where key = workflow_key)`.as('workflowId'))
    .where(sql<SqlBool>`(select holder from workflows where key = workflow_key) = ${holder}`)
    .orderBy('key')
    .execute();
  return rows.map(({ event: json, ...row }) => {
    // A cancel has neither an event nor a time.
    const [event, at] = json === null ? [undefined, 0] : JSON.parse(json);
    return { ...row, event, at };
  });
}
