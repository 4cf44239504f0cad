import type { VNode } from 'preact';
import type { AgentBody } from '../../../http/index.js';
import { Form } from '../parts/forms.js';
import { Failure } from '../parts/notices.js';
import { call, path } from '../state/api.js';
import { useAction } from '../state/use-action.js';
import { AccountFields, authOf, type Kind } from './account-fields.js';

/** Changes a stored agent's model or credential. */
export function EditAgent({ agent, kind, onDone }: { agent: AgentBody; kind: Kind; onDone(): void }): VNode {
  const action = useAction();
  const save = (fields: Partial<Record<string, string>>): Promise<void> =>
    action.run(async () => {
      await call('PATCH', path`/agents/${agent.name}`, { model: fields.model ?? null, auth: authOf(fields) });
      onDone();
    });
  return (
    <Form class="stack" focused onSend={save}>
      <h2>Edit {agent.name}</h2>
      <AccountFields kind={kind} agent={agent} />
      <p class="note">
        Its sessions use a new account from their next prompt. A new model is for new sessions: an existing one has its
        own Model button.
      </p>
      <Failure message={action.error} />
      <div class="buttons">
        <button type="submit" class="primary" aria-disabled={action.busy}>
          Save
        </button>
        <button type="button" onClick={onDone}>
          Cancel
        </button>
      </div>
    </Form>
  );
}
