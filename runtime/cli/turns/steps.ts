import { ReinsError, type Runtime, type TurnEnd } from '../../index.js';
import { choose, idWord } from '../ids.js';

/** A turn of a session, or a rewind. */
export interface Step {
  id: string;
  at: number;
  /** A turn that has not ended is `open`. */
  status: TurnEnd | 'open' | 'rewind';
  prompt?: string;
  rewound?: true;
  /** What a rewind went back to. */
  to?: string;
}

/** A session's turns and rewinds, oldest first. */
export async function stepsOf(runtime: Runtime, sessionId: string): Promise<Step[]> {
  const rows = await (await runtime.viewSession(sessionId)).transcript();
  const ends = new Map(rows.flatMap((row) => (row.type === 'end' ? [[row.turnId, row.status] as const] : [])));
  return rows.flatMap((row): Step[] => {
    const { turnId, at, rewound } = row;
    if (row.type === 'rewind') return [{ id: row.id, at, status: 'rewind', to: row.to }];
    if (row.type !== 'prompt') return [];
    const prompt = row.origin === 'reins' ? '(taken up again)' : row.text;
    return [{ id: turnId as string, at, status: ends.get(turnId) ?? 'open', prompt, rewound }];
  });
}

/** The id of the step that an id, or the start of one, names. With none, that of the latest turn which is not rewound. */
export async function findStep(runtime: Runtime, sessionId: string, given: string | undefined): Promise<string> {
  const steps = await stepsOf(runtime, sessionId);
  const matches =
    given === undefined
      ? steps.filter(({ status, rewound }) => status !== 'rewind' && !rewound).slice(-1)
      : steps.filter(({ id }) => id.startsWith(given));
  if (matches.length > 0) return choose('turn', given ?? '', matches).id;
  const [session, which] = [idWord(sessionId), given === undefined ? 'left' : `"${given}"`];
  throw new ReinsError('not_found', `Session ${session} has no turn ${which}. See \`reins turns ${session}\`.`);
}
