import type { VNode } from 'preact';
import type { ErrorInfo, TranscriptRow } from '../../../index.js';
import { joined } from '../parts/format.js';
import { momentOf } from '../parts/times.js';

type RowOf<Type> = Extract<TranscriptRow, { type: Type }>;

/** A model call that failed, and that the agent makes again. */
export function RetryRow({ row, isCurrent }: { row: RowOf<'retry'>; isCurrent: boolean }): VNode {
  const { at, attempt, maxAttempts, delayMs, reason } = row;
  const count = maxAttempts === undefined ? `retry ${attempt}` : `retry ${attempt} of ${maxAttempts}`;
  const next = delayMs !== undefined && `at ${new Date(at + delayMs).toLocaleTimeString()}`;
  return (
    <p class={isCurrent ? 'note warn' : 'note'}>
      <strong>{isCurrent ? 'Retrying' : 'Retried'}</strong> the model call: {joined(reason, count, isCurrent && next)}
    </p>
  );
}

/** A wait for a usage limit. */
export function LimitRow({ row: { resetsAt, endedAt } }: { row: RowOf<'limit'> }): VNode {
  if (endedAt !== undefined) return <p class="note">The turn waited for a usage limit until {momentOf(endedAt)}.</p>;
  return (
    <p class="note warn">
      <strong>Usage limit.</strong> The turn waits for it to lift
      {resetsAt === undefined ? ', and tries again from time to time' : ` at ${momentOf(resetsAt)}`}.
    </p>
  );
}

/** Why a turn ended badly. */
export function TurnError({ error: { message, resetsAt }, tone }: { error: ErrorInfo; tone: string }): VNode {
  return (
    <p class={`note ${tone}`}>
      {message}
      {resetsAt !== undefined && <strong> The limit lifts at {momentOf(resetsAt)}.</strong>}
    </p>
  );
}

/** Why a session retired, and the way back. `isExplained` if the row above has the same error. */
export function RetiredRow({ row, isExplained }: { row: RowOf<'retired'>; isExplained: boolean }): VNode {
  return (
    <p class="note bad">
      <strong>The session retired{isExplained ? ' for that reason' : ''}.</strong>{' '}
      {!isExplained && `${row.error.message} `}
      Check its folder. A prompt then reopens it.
    </p>
  );
}
