import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Field, Form } from '../parts/forms.js';
import { Failure } from '../parts/notices.js';
import { call } from '../state/api.js';
import { useAction } from '../state/use-action.js';
import { AccountFields, authOf, type Kind } from './account-fields.js';

/** Stores an agent of one of some kinds, of which there is at least one. */
export function AddAgent({ kinds }: { kinds: Kind[] }): VNode {
  const [chosen, setChosen] = useState<string>();
  const action = useAction();
  const kind = kinds.find(({ kind }) => kind === chosen) ?? (kinds[0] as Kind);
  const add = (fields: Partial<Record<string, string>>, form: HTMLFormElement): Promise<void> =>
    action.run(async () => {
      await call('POST', '/agents', { name: fields.name, kind: kind.kind, model: fields.model, auth: authOf(fields) });
      for (const input of form.querySelectorAll('input')) input.value = '';
    });
  return (
    <Form class="card stack" onSend={add}>
      <h2>Add an agent</h2>
      <div class="pair">
        <Field label="Name">
          <input name="name" required maxLength={100} autocomplete="off" />
        </Field>
        <Field label="Type">
          <select value={kind.kind} onChange={(event) => setChosen(event.currentTarget.value)}>
            {kinds.map(({ kind, label }) => (
              <option key={kind} value={kind}>
                {label}
              </option>
            ))}
          </select>
        </Field>
      </div>
      <AccountFields kind={kind} />
      <Failure message={action.error} />
      <div class="buttons">
        <button type="submit" class="primary" aria-disabled={action.busy}>
          Add agent
        </button>
      </div>
    </Form>
  );
}
