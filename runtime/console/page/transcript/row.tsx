import type { VNode } from 'preact';
import type { SessionBody } from '../../../http/index.js';
import type { TranscriptRow } from '../../../index.js';
import { describeRewind } from '../changes/history.js';
import { Diff } from '../parts/diff.js';
import { Exact } from '../parts/exact.js';
import { costOf, joined, shortPath, tokensOf } from '../parts/format.js';
import { Markdown } from '../parts/markdown.js';
import { DecisionRow } from './decision-row.js';
import { Fold } from './fold.js';
import { PromptRow, SteerRow } from './said-row.js';
import { LimitRow, RetiredRow, RetryRow, TurnError } from './trouble-rows.js';

interface Props<Type = TranscriptRow['type']> {
  row: Extract<TranscriptRow, { type: Type }>;
  session: SessionBody;
  /** All the transcript's rows, and this one's place among them. */
  rows: TranscriptRow[];
  index: number;
}

type Place = Pick<Props, 'rows' | 'index'>;

/** A longer diff starts closed. */
const OPEN_DIFF_LENGTH = 4_000;
const SUMMARY_LENGTH = 200;

const CHANGES = { created: 'Created', modified: 'Changed', deleted: 'Deleted' };

/** One row of a transcript. */
export function Row({ row, ...rest }: Props): VNode {
  switch (row.type) {
    case 'prompt':
      return <PromptRow row={row} session={rest.session} />;
    case 'steer':
      return <SteerRow row={row} />;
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
      return <DecisionRow row={row} />;
    case 'warning':
      return <p class="note warn">{row.text}</p>;
    case 'retry':
      return <RetryRow row={row} isCurrent={isCurrent(rest)} />;
    case 'limit':
      return <LimitRow row={row} />;
    case 'retired':
      return <RetiredRow row={row} isExplained={repeatsError(rest, row.error.message)} />;
    case 'rewind':
      return <p class="note">{describeRewind(row)}</p>;
    case 'end':
      return (
        <>
          {row.error && row.status !== 'cancelled' && (
            <TurnError error={row.error} tone={row.status === 'failed' ? 'bad' : 'warn'} />
          )}
          <p class="turn-end">{joined(`Turn ${row.status}`, tokensOf(row.usage), costOf(row.usage))}</p>
        </>
      );
  }
}

function ToolRow({
  row: { seq, toolCallId, name, input, action, output, isError },
  session: { cwd },
  ...place
}: Props<'tool'>): VNode {
  const subject = action?.command ?? action?.url ?? action?.paths?.map((path) => shortPath(path, cwd)).join(', ') ?? '';
  const summary = (
    <>
      <strong>{name}</strong>
      <code class="clipped">
        <Exact text={subject.slice(0, SUMMARY_LENGTH)} />
      </code>
      {isError && <span class="status bad">Failed</span>}
      {output === undefined && <OpenCall toolCallId={toolCallId} {...place} />}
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

/** Where a call stands that has no output. Agents announce a call before they ask whether it may run. */
function OpenCall({ toolCallId, ...place }: Place & { toolCallId: string }): VNode {
  if (hasEnded(place)) return <span class="status off">No result</span>;
  const requests = place.rows.slice(place.index).flatMap((row) => (row.type === 'decision' ? row.request : []));
  return requests.some(
    (one) => one.kind === 'approval' && one.status === 'pending' && one.toolCallId === toolCallId,
  ) ? (
    <span class="status warn">Awaits approval</span>
  ) : (
    <span class="status working">In progress</span>
  );
}

function DiffRow({ row: { seq, path, change, diff }, session: { cwd } }: Props<'diff'>): VNode {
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

function hasEnded({ rows, index }: Place): boolean {
  return rows.slice(index).some(({ type, turnId }) => type === 'end' && turnId === rows[index]?.turnId);
}

/** Whether its turn has done nothing since. */
function isCurrent({ rows, index }: Place): boolean {
  return !rows.slice(index + 1).some(({ type, turnId }) => type !== 'steer' && turnId === rows[index]?.turnId);
}

function repeatsError({ rows, index }: Place, message: string): boolean {
  const above = rows[index - 1];
  return above?.type === 'end' && above.error?.message === message;
}
