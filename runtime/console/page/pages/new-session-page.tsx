import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { PermissionMode } from '../../../index.js';
import { Field, Form, sendOnEnter } from '../parts/forms.js';
import { Empty, Failure } from '../parts/notices.js';
import { SessionSafeguards, withSafeguards } from '../parts/session-safeguards.js';
import { linkTo } from '../state/address.js';
import { saveDraft } from '../state/drafts.js';
import type { Overview } from '../state/overview.js';
import { NEW_SESSION, starting, startSession } from '../state/starting.js';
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
  const isStarting = starting.value !== undefined;
  const start = ({ prompt, ...options }: Partial<Record<string, string>>): void => {
    if (!isStarting) void action.run(() => startSession(withSafeguards(options), prompt));
  };
  // One who cancels a start is likely to correct the prompt, so that draft stays.
  const cancel = (): void => (isStarting ? starting.value?.abort() : saveDraft(NEW_SESSION));
  return (
    <div class="page narrow">
      <h1>New session</h1>
      <Form class="card stack" focused draft={NEW_SESSION} onSend={start}>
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
        <SessionSafeguards />
        <Failure message={action.error} />
        <div class="buttons">
          <button type="submit" class="primary" aria-disabled={isStarting}>
            {isStarting ? 'Starting…' : 'Start'}
          </button>
          <a class="button" href={linkTo('sessions')} onClick={cancel}>
            Cancel
          </a>
        </div>
      </Form>
    </div>
  );
}
