import type { VNode } from 'preact';
import type { TranscriptRow } from '../../../index.js';
import { Diff } from '../parts/diff.js';
import { Exact } from '../parts/exact.js';
import { costOf, joined, shortPath, tokensOf } from '../parts/format.js';
import { Markdown } from '../parts/markdown.js';
import { RequestCard } from '../requests/request-card.js';
import { DecisionRow } from './decision-row.js';
import { Fold } from './fold.js';

interface Props<Type = TranscriptRow['type']> {
  row: Extract<TranscriptRow, { type: Type }>;
  cwd: string;
  isTurnOver: boolean;
}

/** A longer diff starts closed. */
const OPEN_DIFF_LENGTH = 4_000;
const SUMMARY_LENGTH = 200;

const CHANGES = { created: 'Created', modified: 'Changed', deleted: 'Deleted' };

/** One row of a transcript. */
export function Row({ row, ...rest }: Props): VNode {
  switch (row.type) {
    case 'prompt':
    case 'steer':
      return <Said row={row} />;
    case 'message':
      return <Markdown text={row.text} />;
    case 'thinking':
      return (
        <Fold seq={row.seq} summary="Thinking">
          <Markdown text={row.text} />
        </Fold>
      );
    case 'tool':
      return <ToolRow row={row} {...rest} />;
    case 'diff':
      return <DiffRow row={row} {...rest} />;
    case 'decision':
      return ['pending', 'parked'].includes(row.request.status) ? (
        <RequestCard request={row.request} />
      ) : (
        <DecisionRow row={row} />
      );
    case 'warning':
      return <p class="note warn">{row.text}</p>;
    case 'retry':
      return <p class="note warn">{`Retry ${row.attempt}: ${row.reason}`}</p>;
    case 'limit':
      return <p class="note warn">The turn waits for a usage limit to lift.</p>;
    case 'retired':
      return <p class="note bad">{row.error.message}</p>;
    case 'rewind':
      return (
        <p class="note">
          {joined(
            'Rewound',
            row.conversation && `${row.rewoundTurns.length} turn(s)`,
            row.files && `${row.paths.length} file(s)`,
          )}
        </p>
      );
    case 'end':
      return (
        <>
          {row.error && row.status !== 'cancelled' && (
            <p class={row.status === 'failed' ? 'note bad' : 'note warn'}>{row.error.message}</p>
          )}
          <p class="turn-end">{joined(`Turn ${row.status}`, tokensOf(row.usage), costOf(row.usage))}</p>
        </>
      );
  }
}

function Said({ row }: Pick<Props<'prompt' | 'steer'>, 'row'>): VNode {
  const remark =
    row.type === 'steer'
      ? 'Steered'
      : joined(
          row.origin && (row.origin === 'agent' ? 'Begun by the agent' : 'Taken up again'),
          row.images > 0 && `${row.images} attached image(s)`,
        );
  return (
    <p class="said">
      {remark && <small>{remark}</small>}
      {row.text}
    </p>
  );
}

function ToolRow({ row: { seq, name, input, action, output, isError }, cwd, isTurnOver }: Props<'tool'>): VNode {
  const subject = action?.command ?? action?.url ?? action?.paths?.map((path) => shortPath(path, cwd)).join(', ') ?? '';
  const summary = (
    <>
      <strong>{name}</strong>
      <code class="clipped">
        <Exact text={subject.slice(0, SUMMARY_LENGTH)} />
      </code>
      {isError && <span class="status bad">Failed</span>}
      {output === undefined && (
        <span class={isTurnOver ? 'status off' : 'status working'}>{isTurnOver ? 'No result' : 'In progress'}</span>
      )}
    </>
  );
  return (
    <Fold seq={seq} summary={summary}>
      <pre>
        <Exact text={action?.command ?? JSON.stringify(input ?? action ?? {}, null, 2)} />
      </pre>
      {output !== undefined && <pre class="output">{output || 'No output'}</pre>}
    </Fold>
  );
}

function DiffRow({ row: { seq, path, change, diff }, cwd }: Props<'diff'>): VNode {
  const summary = (
    <>
      <strong>{CHANGES[change]}</strong>
      <code class="clipped">
        <Exact text={shortPath(path, cwd)} />
      </code>
    </>
  );
  return (
    <Fold seq={seq} summary={summary} startsOpen={diff !== undefined && diff.length < OPEN_DIFF_LENGTH}>
      {diff ? <Diff text={diff} /> : <small>The agent gave no diff.</small>}
    </Fold>
  );
}
