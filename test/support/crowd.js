// Large stores, made by copying the rows of a small one in SQL that both databases run.

const numbers = (count) =>
  `with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < ${count})`;

/** The statements that copy a closed session and its requests, as `ID-1` and so on, each a millisecond later. */
export function copiesOf(id, count) {
  const columns = 'agent, kind, cwd, state, options, grants, pending, resumable, created_at, owner, home';
  return [
    `${numbers(count)} insert into sessions (id, updated_at, changed_at, ${columns})
      select id || '-' || n, updated_at + n, changed_at + n, ${columns} from sessions, numbers where id = '${id}'`,
    `${numbers(count)} insert into requests (session_key, id, turn_id, status, request)
      select copy.key, requests.id || '-' || n, turn_id, status,
        replace(replace(request, requests.id, requests.id || '-' || n), '"${id}"', '"' || copy.id || '"')
      from requests cross join numbers cross join sessions as copy
      where session_key = (select key from sessions where id = '${id}') and copy.id = '${id}-' || n order by n`,
  ];
}

/** The statements that repeat the one turn of a closed session, whose seqs are all under 100. */
export function repeatsOf(id, count) {
  const own = `(select key from sessions where id = '${id}')`;
  const columns = 'session_key, input, phase, outcome, input_tokens, output_tokens';
  return [
    `${numbers(count)} insert into turns (id, seq, end_seq, ${columns})
      select 'turn-' || n, seq + 100 * n, end_seq + 100 * n, ${columns} from turns, numbers where session_key = ${own}`,
    `with first as materialized (select * from events where session_key = ${own} and turn_key is not null)
      insert into events (session_key, seq, at, type, data, turn_key)
      select turns.session_key, first.seq + turns.seq - turns.seq % 100, at, type, data, turns.key
      from turns cross join first where turns.session_key = ${own} and turns.seq > 100`,
  ];
}
