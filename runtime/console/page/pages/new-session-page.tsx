import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { SessionBody } from '../../../http/index.js';
import type { PermissionMode } from '../../../index.js';
import { Field, Form, sendOnEnter } from '../parts/forms.js';
import { Empty, Failure } from '../parts/notices.js';
import { linkTo } from '../state/address.js';
import { call, path } from '../state/api.js';
import { saveDraft } from '../state/drafts.js';
import type { Overview } from '../state/overview.js';
import { useAction } from '../state/use-action.js';

const MODES: Record<PermissionMode, string> = {
  'read-only': 'It reads in the folder. All else is refused.',
  'allow-reads': 'It reads in the folder, and asks before all else.',
  'allow-edits': 'It reads and edits in the folder, and asks before all else.',
  'allow-all': 'It does anything without asking.',
};

/** Starts a session, with its first prompt if there is one. */
export function NewSessionPage({ choices: { agents, roots, permissions, maxPermissions } }: Overview): VNode {
  const [name, setName] = useState<string>();
  const [chosenMode, setMode] = useState<PermissionMode>();
  const action = useAction();
  const agent = agents.find((one) => one.name === name) ?? agents[0];
  if (!agent) return <Empty title="No agent is on offer">Add one on the Agents page, or ask the operator.</Empty>;
  const wanted = chosenMode ?? agent.permissions ?? 'allow-reads';
  const mode = permissions.includes(wanted) ? wanted : maxPermissions;
  return (
    <div class="page narrow">
      <h1>New session</h1>
      <Form class="card stack" focused onSend={(fields) => action.run(() => start(fields))}>
        <Field label="Prompt">
          <textarea name="prompt" rows={4} placeholder="What should the agent do?" onKeyDown={sendOnEnter} />
        </Field>
        <div class="pair">
          <Field label="Agent">
            <select name="agent" value={agent.name} onChange={(event) => setName(event.currentTarget.value)}>
              {agents.map(({ name }) => (
                <option key={name} value={name}>
                  {name}
                </option>
              ))}
            </select>
          </Field>
          <Field label="Model">
            <input name="model" placeholder={agent.model ?? "The agent's default"} />
          </Field>
        </div>
        <Field label="Folder" hint={`Under ${roots.join(' or ')}`}>
          <input name="cwd" list="roots" placeholder={agent.cwd ?? roots[0]} />
        </Field>
        <datalist id="roots">
          {roots.map((root) => (
            <option key={root} value={root} />
          ))}
        </datalist>
        <Field label="Permissions" hint={MODES[mode]}>
          <select
            name="permissions"
            value={mode}
            onChange={(event) => setMode(event.currentTarget.value as PermissionMode)}
          >
            {permissions.map((mode) => (
              <option key={mode}>{mode}</option>
            ))}
          </select>
        </Field>
        <Failure message={action.error} />
        <div class="buttons">
          <button type="submit" class="primary" aria-disabled={action.busy}>
            {action.busy ? 'Starting…' : 'Start'}
          </button>
          <a class="button" href={linkTo('sessions')}>
            Cancel
          </a>
        </div>
      </Form>
    </div>
  );
}

async function start({ prompt, ...options }: Partial<Record<string, string>>): Promise<void> {
  const metadata = prompt && { title: /^.{0,120}/u.exec(prompt)?.[0] };
  const { id } = await call<SessionBody>('POST', '/sessions', { ...options, metadata });
  if (prompt) {
    // A prompt that is refused waits in the session's own box, and sending it from there shows why.
    await call('POST', path`/sessions/${id}/turns`, { prompt, id: saveDraft(id, prompt).id }).then(
      () => saveDraft(id, ''),
      () => {},
    );
  }
  location.replace(linkTo('sessions', id));
}
