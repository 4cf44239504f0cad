import type { VNode } from 'preact';
import type { Response, TranscriptRow } from '../../../index.js';
import { Exact } from '../parts/exact.js';
import { Body, Subject } from '../requests/subject.js';
import { Fold } from './fold.js';

const VERDICTS: Record<Response['type'], string> = {
  approve: 'Approved',
  deny: 'Denied',
  answer: 'Answered',
  cancel: 'Cancelled',
};

/** A request that is settled: what was asked, and what came of it. */
export function DecisionRow({ row }: { row: Extract<TranscriptRow, { type: 'decision' }> }): VNode {
  const { seq, request, response } = row;
  const answers = response?.type === 'answer' ? response.answers : {};
  const summary = (
    <>
      <strong>{response ? VERDICTS[response.type] : 'Expired'}</strong>
      <span class="clipped">
        <Exact
          text={request.title ?? (request.kind === 'approval' ? request.tool : (request.questions[0]?.text ?? ''))}
        />
        {response?.type === 'approve' && response.scope === 'session' && ', for the session'}
        {response?.type === 'deny' && response.reason && `: ${response.reason}`}
      </span>
    </>
  );
  return (
    <Fold seq={seq} summary={summary}>
      <Body request={request} />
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
