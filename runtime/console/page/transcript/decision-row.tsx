import type { VNode } from 'preact';
import type { Response, TranscriptRow } from '../../../index.js';
import { Exact } from '../parts/exact.js';
import { gistOf } from '../requests/gist.js';
import { RequestCard } from '../requests/request-card.js';
import { Body, Subject } from '../requests/subject.js';
import { Fold } from './fold.js';

const VERDICTS: Record<Response['type'], string> = {
  approve: 'Approved',
  deny: 'Denied',
  answer: 'Answered',
  cancel: 'Cancelled',
};

interface Props {
  row: Extract<TranscriptRow, { type: 'decision' }>;
}

/** A request: its card while it waits, and then what came of it. */
export function DecisionRow({ row }: Props): VNode {
  const isOpen = row.request.status === 'pending' || row.request.status === 'parked';
  return isOpen ? <RequestCard request={row.request} /> : <Settled row={row} />;
}

function Settled({ row }: Props): VNode {
  const { seq, request, response } = row;
  const answers = response?.type === 'answer' ? response.answers : {};
  const summary = (
    <>
      <strong>{response ? VERDICTS[response.type] : request.status === 'resolved' ? 'Dismissed' : 'Expired'}</strong>
      <span class="clipped">
        <Exact text={gistOf(request).slice(0, 200)} />
        {response?.type === 'approve' && response.scope === 'session' && ', for the session'}
        {response?.type === 'deny' && response.reason && `: ${response.reason}`}
      </span>
    </>
  );
  return (
    <Fold seq={seq} summary={summary}>
      <Body request={request} />
      {response?.type === 'approve' && response.rule !== undefined && (
        <small>
          It added the rule{' '}
          <code>
            <Exact text={JSON.stringify(response.rule)} />
          </code>
        </small>
      )}
      {request.kind === 'approval'
        ? request.title === undefined && <Subject request={request} />
        : request.questions.map(({ id, text }) => (
            <p key={id}>
              <Exact text={text} /> <strong>{[answers[id] ?? []].flat().join(', ')}</strong>
            </p>
          ))}
    </Fold>
  );
}
