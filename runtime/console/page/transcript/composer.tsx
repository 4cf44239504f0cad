import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { SessionBody } from '../../../http/index.js';
import { Form, sendOnEnter } from '../parts/forms.js';
import { Failure } from '../parts/notices.js';
import { call, path } from '../state/api.js';
import { draftOf, saveDraft } from '../state/drafts.js';
import { useAction } from '../state/use-action.js';

/** Prompts a session, or steers, queues behind and cancels its running turn. */
export function Composer({ session }: { session: SessionBody }): VNode {
  const { id, state, live, turnId, aboveCeiling, permissions } = session;
  const [draft, setDraft] = useState(() => draftOf(id));
  const sending = useAction();
  const cancelling = useAction();
  const turn = live && state === 'busy' && turnId !== undefined ? path`/sessions/${id}/turns/${turnId}` : undefined;
  const send = (route: string, body: object): void => {
    if (draft.text.trim() === '') return;
    void sending.run(async () => {
      await call('POST', route, body);
      // What was typed meanwhile stays.
      const { text } = draftOf(id);
      setDraft(saveDraft(id, text.startsWith(draft.text) ? text.slice(draft.text.length) : text));
    });
  };
  const prompt = (): void => send(path`/sessions/${id}/turns`, { prompt: draft.text, id: draft.id, whenBusy: 'queue' });
  const steer = (): void => send(`${turn}/steer`, { text: draft.text });
  const cancel = (): Promise<void> => cancelling.run(() => call('POST', `${turn}/cancel`));
  const isBlocked = sending.busy || draft.text.trim() === '';
  return (
    <Form class="composer" focused onSend={turn ? steer : prompt}>
      <Failure message={sending.error ?? cancelling.error} />
      {aboveCeiling && <p class="note">This server does not allow {permissions}, so the session takes no prompt.</p>}
      <div class="box">
        <textarea
          aria-label="Message"
          placeholder={
            turn ? 'Steer the running turn…' : live ? 'Send a prompt…' : 'Send a prompt to reopen the session…'
          }
          rows={1}
          value={draft.text}
          disabled={aboveCeiling}
          onInput={(event) => setDraft(saveDraft(id, event.currentTarget.value))}
          onKeyDown={sendOnEnter}
        />
        <div class="buttons">
          {turn && (
            <>
              <button type="button" class="danger" aria-disabled={cancelling.busy} onClick={cancel}>
                Cancel turn
              </button>
              <button type="button" title="Run it after this turn" aria-disabled={isBlocked} onClick={prompt}>
                Queue
              </button>
            </>
          )}
          <button type="submit" class="primary" aria-disabled={isBlocked}>
            {turn ? 'Steer' : 'Send'}
          </button>
        </div>
      </div>
    </Form>
  );
}
