import type { Rewind, TranscriptRow } from '../../../index.js';
import { joined } from '../parts/format.js';

/** A turn that has ended, or an undo. A session can go back to just before either. */
export interface Entry {
  id: string;
  /** Such as `Turn 2` or `Undo of turn 2`. */
  name: string;
  prompt?: string;
  /** For a turn that the model has forgotten: whether that undo left its files as they were. */
  keepsFiles?: boolean;
  row: Extract<TranscriptRow, { type: 'end' | 'rewind' }>;
}

/** What stands for the prompt of a turn that no caller began. */
export const UNPROMPTED = { agent: 'The agent went on by itself.', reins: 'Reins takes up the interrupted turn' };

/** The entries of a transcript, oldest first. */
export function historyOf(rows: TranscriptRow[]): Entry[] {
  const prompts = new Map(
    rows.flatMap((row) =>
      row.type === 'prompt' ? [[row.turnId, row.origin ? UNPROMPTED[row.origin] : row.text]] : [],
    ),
  );
  const entries = new Map<string, Entry>();
  // A prompt that was withdrawn or refused has changed nothing.
  const unsent = new Set(rows.flatMap((row) => (row.type === 'prompt' && row.status === 'unsent' ? row.turnId : [])));
  let turns = 0;
  for (const row of rows) {
    if (row.type === 'end' && row.turnId !== null && !unsent.has(row.turnId)) {
      entries.set(row.turnId, { id: row.turnId, name: `Turn ${++turns}`, prompt: prompts.get(row.turnId), row });
    } else if (row.type === 'rewind') {
      for (const entry of row.rewoundTurns.flatMap((id) => entries.get(id) ?? [])) entry.keepsFiles = !row.files;
      entries.set(row.id, { id: row.id, name: nameOfUndo(entries.get(row.to)?.name ?? 'a turn'), row });
    }
  }
  return [...entries.values()];
}

/** What an undo did, in a line. */
export function describeRewind({ paths, rewoundTurns, restoredTurns }: Rewind): string {
  const count = ({ length }: string[], noun: string): string => `${length} ${noun}${length === 1 ? '' : 's'}`;
  return joined(
    'Undo',
    paths.length > 0 && `${count(paths, 'file')} put back`,
    rewoundTurns.length > 0 && `the model forgets ${count(rewoundTurns, 'turn')}`,
    restoredTurns.length > 0 && `the model knows ${count(restoredTurns, 'turn')} again`,
  );
}

/** The undo of an undo does the turn again. */
function nameOfUndo(undone: string): string {
  if (undone.startsWith('Undo')) return undone.replace('Undo', 'Redo');
  return `Undo of ${undone.replace('Redo of ', '').toLowerCase()}`;
}
