import { join, sep } from 'node:path';
import {
  type Expression,
  type ExpressionBuilder,
  type ExpressionWrapper,
  type SelectQueryBuilder,
  type SqlBool,
  sql,
} from 'kysely';
import { ASK_KIND } from '../../machines/contract/index.js';
import { wordsOf } from '../search.js';
import type { SessionFilter } from '../store.js';
import type { Schema } from './schema.js';

type Builder = ExpressionBuilder<Schema, 'sessions'>;
type KeysIn<Table extends keyof Schema> = SelectQueryBuilder<Schema, 'sessions' | Table, { session_key: number }>;
type Condition = (eb: Builder) => ExpressionWrapper<Schema, 'sessions', SqlBool>;

/** The condition of a filter. For `within` and `search` it only narrows the search. */
export function matching(filter: SessionFilter): Condition {
  const { id, idPrefix, cwd, needsInput, postponed, within, search = '' } = filter;
  return (eb) => {
    const all: Expression<SqlBool>[] = [matchingByIndex(filter)(eb), eb.and({ cwd })];
    if (idPrefix !== undefined) all.push(startsWith('id', idPrefix));
    else if (id === undefined) all.push(eb('kind', '!=', ASK_KIND));
    if (needsInput === false) all.push(eb('key', 'not in', needingInput(eb)));
    if (postponed === false) all.push(eb('key', 'not in', withPostponedTurn(eb)));
    if (within) all.push(eb.or([eb('kind', '=', ASK_KIND), ...within.map(mayLieWithin)]));
    return eb.and([...all, ...wordsOf(search).flatMap(mayBeFound)]);
  };
}

/** The part of `matching` that indexes serve. The rest has to be tried on each row that passes this. */
export function matchingByIndex(filter: SessionFilter): Condition {
  const { id, agent, state, threadId, owner, org, turnId, needsInput, postponed } = filter;
  return (eb) => {
    const all: Expression<SqlBool>[] = [eb.and({ agent, state, thread_id: threadId, owner, org })];
    if (id !== undefined) all.push(eb('id', 'in', [id].flat()));
    if (turnId !== undefined)
      all.push(eb('key', 'in', eb.selectFrom('turns').select('session_key').where('turns.id', '=', turnId)));
    if (needsInput) all.push(eb('key', 'in', needingInput(eb)));
    if (postponed) all.push(eb('key', 'in', withPostponedTurn(eb)));
    return eb.and(all);
  };
}

/** Whether a column starts with some text. `like` would ignore case, and take `_` and `%` for wildcards. */
export function startsWith(column: string, prefix: string): Expression<SqlBool> {
  return sql`substr(${sql.ref(column)}, 1, ${[...prefix].length}) = ${prefix}`;
}

function needingInput(eb: Builder): KeysIn<'requests'> {
  return eb.selectFrom('requests').select('session_key').where('status', 'in', ['pending', 'parked']);
}

function withPostponedTurn(eb: Builder): KeysIn<'turns'> {
  return eb.selectFrom('turns').select('session_key').where('end_seq', 'is', null).where('postponed', 'is not', null);
}

/** The source of a worktree is only in the JSON of the options, which the two databases cannot read in one way. */
function mayLieWithin(folder: string): Expression<SqlBool> {
  const start = join(folder, sep).slice(0, -1);
  const pattern = `%"cwd":${JSON.stringify(start).slice(0, -1).replaceAll(/[!%_]/g, '!$&')}%`;
  return sql`(${startsWith('cwd', start)} or options like ${pattern} escape '!')`;
}

/** Only ASCII letters and digits are spelled alike in JSON, and put in lower case alike by both databases. */
function mayBeFound(word: string): Expression<SqlBool>[] {
  const text = sql`lower(id || cwd || coalesce(metadata, '') || coalesce(gist, '') || options)`;
  return (word.match(/[a-z\d]+/g) ?? []).slice(0, 2).map((piece) => sql`${text} like ${`%${piece}%`}`);
}
