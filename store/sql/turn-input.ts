import { sql } from 'kysely';
import type { TurnInput } from '../../machines/contract/index.js';

/** A longer input, such as one with an image, is stored only in the turn's `turn.queued` event. */
const MAX_COPIED = 4 << 10;

/** What the column `turns.input` holds of an input. */
export function inputColumn(input: TurnInput): string {
  const json = JSON.stringify(input);
  return json.length > MAX_COPIED ? '' : json;
}

/** The JSON of the input of the `turns` row in scope. It is `{}` once a deletion of the session has taken the event. */
export const turnInput = sql<string>`coalesce(nullif(turns.input, ''),
  (select data from events where events.session_key = turns.session_key and events.seq = turns.seq), '{}')`.as('input');
