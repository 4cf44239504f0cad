import type { VNode } from 'preact';
import type { SessionBody } from '../../../http/index.js';
import { Field, Form } from '../parts/forms.js';
import { Failure } from '../parts/notices.js';
import { call, path } from '../state/api.js';
import { useAction } from '../state/use-action.js';

/** Gives a session another model. */
export function SessionModel({ session, onDone }: { session: SessionBody; onDone(): void }): VNode {
  const action = useAction();
  const isBusy = session.live && session.state === 'busy';
  const save = ({ model }: Partial<Record<string, string>>): Promise<void> | false =>
    !isBusy && action.run(() => call('POST', path`/sessions/${session.id}/model`, { model }).then(onDone));
  const hint = isBusy
    ? 'Wait for the turn to end, or cancel it.'
    : 'The next prompt uses it, in the same conversation.';
  return (
    <Form class="session-model" focused onSend={save}>
      <Field label="Model" hint={hint}>
        <input name="model" required defaultValue={session.model} placeholder="A model's name" autocomplete="off" />
      </Field>
      <div class="buttons">
        <button type="submit" class="primary" aria-disabled={action.busy || isBusy}>
          Use this model
        </button>
        <button type="button" onClick={onDone}>
          Cancel
        </button>
      </div>
      <Failure message={action.error} />
    </Form>
  );
}
