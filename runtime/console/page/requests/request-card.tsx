import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Action, Request, Response } from '../../../index.js';
import { Exact } from '../parts/exact.js';
import { Failure } from '../parts/notices.js';
import { RaiseNote } from '../spending/raise-note.js';
import { AlwaysAllow } from './always-allow.js';
import { Questions } from './questions.js';
import { type Approval, Body, Subject } from './subject.js';
import { useMoveGuard } from './use-move-guard.js';
import { useResponse } from './use-response.js';

/** What each type of action wants, and what a grant for the session would cover. */
const WORDS: Record<Action['type'], [wants: string, grant: string]> = {
  command: ['run a command', 'this command'],
  edit: ['change a file', 'edits of this file'],
  read: ['read outside the folder', 'this path'],
  network: ['use the network', 'this request'],
  tool: ['run', 'this tool'],
};

/** A request that waits, with the ways to answer it. */
export function RequestCard({ request, leavesNoTrace }: { request: Request; leavesNoTrace?: boolean }): VNode {
  const card = useRef<HTMLElement>(null);
  const { respond, ...action } = useResponse(request, card, leavesNoTrace);
  useMoveGuard(card);
  return (
    <article ref={card} class="card request stack" aria-busy={action.busy} onClickCapture={ignoreSecondClick}>
      <header>
        <Heading request={request} />
        {request.status === 'parked' && <span class="status warn">Parked</span>}
        {request.status === 'parked' && (
          <button
            type="button"
            class="dismiss"
            title="Drop it, and start nothing"
            onClick={() => respond({ type: 'cancel' })}
          >
            Dismiss
          </button>
        )}
      </header>
      {request.status === 'parked' && (
        <small>Its agent was stopped while it waited. Your answer starts it again.</small>
      )}
      <Body request={request} />
      <RaiseNote request={request} />
      {request.kind === 'question' ? (
        <Questions questions={request.questions} respond={respond} />
      ) : (
        <Decision request={request} respond={respond} />
      )}
      <Failure message={action.error} />
    </article>
  );
}

function Heading({ request }: { request: Request }): VNode {
  if (request.title !== undefined)
    return (
      <h2 class="prose">
        <Exact text={request.title} />
      </h2>
    );
  if (request.kind === 'question') return <h2>The agent asks</h2>;
  return (
    <h2>
      <Exact text={request.tool} /> wants to {WORDS[request.action.type][0]}
    </h2>
  );
}

function Decision({ request, respond }: { request: Approval; respond(response: Response): void }): VNode {
  const reason = useRef<HTMLInputElement>(null);
  const [showsRule, setShowsRule] = useState(false);
  const deny = (): void => respond({ type: 'deny', reason: reason.current?.value.trim() || undefined });
  return (
    <>
      {request.title === undefined && <Subject request={request} />}
      <div class="buttons">
        <button type="button" class="primary" onClick={() => respond({ type: 'approve' })}>
          Approve
        </button>
        {request.title === undefined && (
          <button type="button" onClick={() => respond({ type: 'approve', scope: 'session' })}>
            Allow {WORDS[request.action.type][1]} for the session
          </button>
        )}
        {request.title === undefined && request.askRule === undefined && (
          <button type="button" aria-expanded={showsRule} onClick={() => setShowsRule(!showsRule)}>
            Always allow…
          </button>
        )}
        <span class="denial">
          <input
            ref={reason}
            name="reason"
            autocomplete="off"
            aria-label="Reason for denying"
            placeholder="Reason (optional)"
            onKeyDown={({ key, isComposing }) => key === 'Enter' && !isComposing && deny()}
          />
          <button type="button" class="danger" onClick={deny}>
            Deny
          </button>
        </span>
      </div>
      {showsRule && <AlwaysAllow requestId={request.id} respond={respond} />}
    </>
  );
}

/** The second click of a double click could land on the request that has taken this one's place. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}
