import type { VNode } from 'preact';
import type { SessionBody } from '../../../http/index.js';
import type { TranscriptRow } from '../../../index.js';
import { UNPROMPTED } from '../changes/history.js';
import { joined } from '../parts/format.js';
import { Failure } from '../parts/notices.js';
import { call, path } from '../state/api.js';
import { useAction } from '../state/use-action.js';
import { Fold } from './fold.js';

type Prompt = Extract<TranscriptRow, { type: 'prompt' }>;
type Steer = Extract<TranscriptRow, { type: 'steer' }>;

const STEERS = {
  dropped: 'The model never got this steer',
  unanswered: 'The turn ended before the model answered this steer',
};

/** What began a turn. Only a caller's own words are drawn as theirs. */
export function PromptRow({ row, session }: { row: Prompt; session: SessionBody }): VNode {
  const { seq, text, images, origin, instructions, status } = row;
  const remark = joined(status === 'unsent' && 'Not sent', images > 0 && `${images} attached image(s)`);
  return (
    <>
      {origin === 'agent' && <p class="note">{UNPROMPTED.agent}</p>}
      {origin === 'reins' && (
        <Fold seq={seq} summary={joined(UNPROMPTED.reins, remark)}>
          <pre>{instructions}</pre>
        </Fold>
      )}
      {!origin && <Said text={text} remark={remark} status={status} />}
      {status === 'waiting' && <Waiting turnId={row.turnId ?? ''} session={session} />}
    </>
  );
}

/** Text that was given to a running turn. */
export function SteerRow({ row: { text, status } }: { row: Steer }): VNode {
  return <Said text={text} remark={status ? STEERS[status] : 'Steered'} status={status} />;
}

function Said({ text, remark, status = '' }: { text: string; remark: string; status?: string }): VNode {
  return (
    <p class={`said ${status}`}>
      {remark && <small>{remark}</small>}
      {text}
    </p>
  );
}

function Waiting({ turnId, session }: { turnId: string; session: SessionBody }): VNode {
  const action = useAction();
  const withdraw = (): Promise<void> =>
    action.run(() => call('POST', path`/sessions/${session.id}/turns/${turnId}/cancel`));
  const why = !session.live
    ? 'It runs when the session reopens, ahead of your next prompt.'
    : session.turnId !== undefined && session.turnId !== turnId
      ? 'It runs after the turns above.'
      : 'The agent has yet to take it.';
  return (
    <>
      <div class="queued">
        <span class="status warn">Waiting</span>
        <small>{why}</small>
        <button type="button" aria-disabled={action.busy} onClick={withdraw}>
          Withdraw
        </button>
      </div>
      <Failure message={action.error} />
    </>
  );
}
