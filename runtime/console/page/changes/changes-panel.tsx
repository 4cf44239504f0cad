import type { VNode } from 'preact';
import type { SessionBody } from '../../../http/index.js';
import { Exact } from '../parts/exact.js';
import { costOf, joined } from '../parts/format.js';
import { Empty, Failure } from '../parts/notices.js';
import { momentOf } from '../parts/times.js';
import { call, path } from '../state/api.js';
import type { Feed } from '../state/feed.js';
import { useAction } from '../state/use-action.js';
import { type Entry, historyOf } from './history.js';
import { TurnDiff } from './turn-diff.js';
import { Undo } from './undo.js';

/** A session's turns and undos, the latest first, each with what it changed and the way back to just before it. */
export function ChangesPanel({ session, feed }: { session: SessionBody; feed: Feed }): VNode {
  const entries = historyOf(feed.rows.value ?? []);
  return (
    <section class="changes" aria-label="Changes">
      {session.turnId !== undefined && (
        <p class="note">A turn is under way. Its changes show up, and undo works, once it has ended.</p>
      )}
      {!session.checkpoints && <CheckpointSwitch session={session} />}
      {feed.rows.value && entries.length === 0 && !session.turnId && (
        <Empty>When a turn has ended, what it changed shows up here.</Empty>
      )}
      {entries
        .map((entry, index) => (
          <EntryCard key={entry.id} session={session} entry={entry} later={entries.length - 1 - index} />
        ))
        .reverse()}
      {session.checkpoints && <CheckpointSwitch session={session} />}
    </section>
  );
}

function CheckpointSwitch({ session: { id, checkpoints, turnId } }: { session: SessionBody }): VNode {
  const action = useAction();
  const toggle = (): unknown =>
    action.run(() => call('POST', path`/sessions/${id}/checkpoints`, { enabled: !checkpoints }));
  return (
    <div class={checkpoints ? 'switch' : 'card stack'}>
      {!checkpoints && (
        <p>
          <strong>Checkpoints are off.</strong> With them, Reins records the folder's files around each later turn, so
          that you can read its diff and undo it.
        </p>
      )}
      <Failure message={action.error} />
      <div class="buttons">
        <button
          type="button"
          class={checkpoints ? '' : 'primary'}
          disabled={turnId !== undefined}
          aria-disabled={action.busy}
          onClick={toggle}
        >
          Turn {checkpoints ? 'off' : 'on'} checkpoints
        </button>
      </div>
    </div>
  );
}

function EntryCard({ session, entry, later }: { session: SessionBody; entry: Entry; later: number }): VNode {
  const { id, row, name, prompt, keepsFiles } = entry;
  const isTurn = row.type === 'end';
  return (
    <article class={row.rewound ? 'card stack undone' : 'card stack'} aria-label={name}>
      <header>
        <h2>{name}</h2>
        {row.rewound && <span class="status off">{keepsFiles ? 'Forgotten, files kept' : 'Undone'}</span>}
        <small>
          {joined(isTurn && row.status !== 'completed' && row.status, isTurn && costOf(row.usage), momentOf(row.at))}
        </small>
      </header>
      {prompt && <p class="prompt">{prompt}</p>}
      {isTurn ? (
        session.checkpoints && <TurnDiff sessionId={session.id} turnId={id} startsOpen={later === 0} />
      ) : (
        <div>
          <small>{row.paths.length > 0 ? 'It put these files back:' : 'It changed no file.'}</small>
          {row.paths.map((one) => (
            <code key={one} class="path">
              <Exact text={one} />
            </code>
          ))}
        </div>
      )}
      {(!row.rewound || keepsFiles) && <Undo session={session} entry={entry} later={later} />}
    </article>
  );
}
