import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { SessionBody } from '../../../http/index.js';
import { Form, sendOnEnter } from '../parts/forms.js';
import { Failure } from '../parts/notices.js';
import { call, path } from '../state/api.js';
import { changeOutbox, outboxOf, repeatOf, sendOutbox } from '../state/outbox.js';
import { useAction } from '../state/use-action.js';

/** Prompts a session, or steers, queues behind and cancels its running turn. */
export function Composer({ session }: { session: SessionBody }): VNode {
  const { id, state, live, turnId, postponed, aboveCeiling, permissions } = session;
  const [draft, setDraft] = useState(() => outboxOf(id));
  const sending = useAction();
  const cancelling = useAction();
  const turn = live && state === 'busy' ? turnId : undefined;
  const steerable = postponed ? undefined : turn;
  const send = (steered?: string): void => {
    if (draft.text.trim() !== '') void sending.run(() => sendOutbox(id, steered).finally(() => setDraft(outboxOf(id))));
  };
  const cancel = (): Promise<void> =>
    cancelling.run(() => call('POST', path`/sessions/${id}/turns/${turn ?? ''}/cancel`));
  const isRepeat = repeatOf(draft) !== undefined;
  const isBlocked = sending.busy || draft.text.trim() === '';
  return (
    <Form class="composer" focused onSend={() => send(steerable)}>
      <Failure message={(sending.isLost ? undefined : sending.error) ?? cancelling.error} />
      {isRepeat && (
        <p class="note warn" role="alert">
          This may have arrived, but its reply was lost. Sending it again is safe: the agent gets it only once.
        </p>
      )}
      {!isRepeat && draft.unconfirmed && !sending.busy && draft.text.trim() !== '' && (
        <p class="note">The text before your change may have arrived. This one would be sent as a new message.</p>
      )}
      {aboveCeiling && <p class="note">This server does not allow {permissions}, so the session takes no prompt.</p>}
      <div class="box">
        <textarea
          aria-label="Message"
          placeholder={
            steerable
              ? 'Steer the running turn…'
              : turn
                ? 'Queue a prompt…'
                : live
                  ? 'Send a prompt…'
                  : 'Send a prompt to reopen the session…'
          }
          rows={1}
          value={draft.text}
          disabled={aboveCeiling}
          onInput={(event) => setDraft(changeOutbox(id, { text: event.currentTarget.value }))}
          onKeyDown={sendOnEnter}
        />
        <div class="buttons">
          {turn && (
            <button type="button" class="danger" aria-disabled={cancelling.busy} onClick={cancel}>
              Cancel turn
            </button>
          )}
          {steerable && !isRepeat && (
            <button type="button" title="Run it after this turn" aria-disabled={isBlocked} onClick={() => send()}>
              Queue
            </button>
          )}
          <button type="submit" class="primary" aria-disabled={isBlocked}>
            {!turn || isRepeat ? 'Send' : steerable ? 'Steer' : 'Queue'}
          </button>
        </div>
      </div>
    </Form>
  );
}
