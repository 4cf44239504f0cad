import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { SessionBody } from '../../../http/index.js';
import type { TranscriptRow } from '../../../index.js';
import { Empty } from '../parts/notices.js';
import type { Feed } from '../state/feed.js';
import { Toggled } from './fold.js';
import { Row } from './row.js';
import { useWindow } from './use-window.js';

interface Props {
  session: SessionBody;
  /** The turn at which it opens. */
  turnId?: string;
}

/** A session's transcript as it streams. */
export function TranscriptView({ feed, ...props }: Props & { feed: Feed }): VNode {
  const rows = feed.rows.value;
  if (!rows) return <Empty>Loading…</Empty>;
  if (rows.length === 0) return <Empty title="Nothing has been said yet">Send a prompt to begin.</Empty>;
  return <Rows rows={rows} {...props} />;
}

/** Only the rows in view are in the document, so a long transcript costs as much as a short one. */
function Rows({ rows, session, turnId }: Props & { rows: TranscriptRow[] }): VNode {
  const scroller = useRef<HTMLElement>(null);
  const [toggled] = useState(() => new Set<number>());
  const view = useWindow(scroller, rows);
  // For the latest turn, the view stays at the end and follows new text.
  const [first] = useState(() =>
    rows.at(-1)?.turnId === turnId ? -1 : rows.findIndex((row) => row.turnId === turnId),
  );
  useLayoutEffect(() => {
    if (first >= 0) view.scrollToIndex(first, { align: 'start' });
  }, [view, first]);
  const items = view.getVirtualItems();
  // The browser's own jump aims at an end that moves as rows are measured.
  const jump = (event: KeyboardEvent): void => {
    if (event.target !== scroller.current || !['Home', 'End'].includes(event.key)) return;
    event.preventDefault();
    if (event.key === 'End') view.scrollToEnd();
    else view.scrollToOffset(0);
  };
  return (
    <div class="transcript">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it. */}
      <section ref={scroller} class="scroller" aria-label="Transcript" tabIndex={0} onKeyDown={jump}>
        <div class="rows" style={{ height: `${view.getTotalSize()}px` }}>
          <Toggled.Provider value={toggled}>
            {items.map(({ key, index, start }) => {
              const row = rows[index] as TranscriptRow;
              return (
                <div
                  key={key}
                  ref={view.measureElement}
                  data-index={index}
                  class={row.parentToolCallId ? 'row nested' : 'row'}
                  data-rewound={row.rewound}
                  style={{ top: `${start}px` }}
                >
                  <Row row={row} rows={rows} index={index} session={session} />
                </div>
              );
            })}
          </Toggled.Provider>
        </div>
      </section>
      {items.length > 0 && !view.isAtEnd(200) && (
        <button type="button" class="latest" onClick={() => view.scrollToEnd()}>
          Jump to the latest
        </button>
      )}
    </div>
  );
}
