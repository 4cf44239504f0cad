import type { VNode } from 'preact';
import type { MachinesBody } from '../../../http/index.js';
import type { TranscriptRow } from '../../../index.js';
import { Exact } from '../parts/exact.js';
import { gistOf } from '../requests/gist.js';

/** One running or ended instance of a machine. */
export type Actor = MachinesBody['actors'][number];

interface Props {
  actors: Actor[];
  shown?: Actor;
  rows: TranscriptRow[];
  onPick(id: string): void;
}

/** Chooses among the actors of one machine, such as the requests that are open together. */
export function ActorPicker({ actors, shown, rows, onPick }: Props): VNode {
  const labelOf = ({ machine, subject }: Actor, index: number): string => {
    const row = rows.findLast((row) => row.type === 'decision' && row.request.id === subject);
    if (row?.type === 'decision') return gistOf(row.request).slice(0, 200);
    return `${(machine === 'command' && subject) || machine} ${index + 1}`;
  };
  return (
    <fieldset class="picker actors" aria-label="Those that run">
      {actors.map((actor, index) => (
        <button key={actor.id} type="button" aria-pressed={actor === shown} onClick={() => onPick(actor.id)}>
          <code class="clipped">
            <Exact text={labelOf(actor, index).slice(0, 200)} />
          </code>
        </button>
      ))}
    </fieldset>
  );
}
