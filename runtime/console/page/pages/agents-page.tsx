import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AgentBody } from '../../../http/index.js';
import { joined } from '../parts/format.js';
import { Empty, Failure } from '../parts/notices.js';
import { call, path } from '../state/api.js';
import type { Overview } from '../state/overview.js';
import { useAction } from '../state/use-action.js';
import { AUTH_LABELS } from './account-fields.js';
import { AddAgent } from './add-agent.js';
import { EditAgent } from './edit-agent.js';

const SOURCES: Record<AgentBody['source'], string> = {
  kind: 'Built in',
  declared: 'Set by the server',
  stored: 'Stored',
};

/** The agents on offer, and the way to add, edit and remove stored ones. */
export function AgentsPage({ choices: { agents, kinds, manageAgents } }: Overview): VNode {
  const action = useAction();
  const [edited, setEdited] = useState<string>();
  const addable = kinds.filter((kind) => kind.addable);
  const remove = (name: string): void => {
    if (confirm(`Remove the agent "${name}" and its credential?`))
      void action.run(() => call('DELETE', path`/agents/${name}`), name);
  };
  return (
    <div class="page narrow">
      <h1>Agents</h1>
      <Failure message={action.error} />
      {agents.length === 0 ? (
        <Empty title="No agents yet">An agent is a type with its own account and model.</Empty>
      ) : (
        <ul class="list">
          {agents.map((agent) => {
            const { name, source, editable, model, authType } = agent;
            const kind = kinds.find((one) => one.kind === agent.kind);
            const label = kind?.label ?? agent.kind;
            return name === edited && kind ? (
              <li key={name} class="agent-item">
                <EditAgent agent={agent} kind={kind} onDone={() => setEdited(undefined)} />
              </li>
            ) : (
              <li key={name} class="agent-item">
                <span class="name">
                  <strong class="clipped">{name}</strong>
                  <small>{joined(label !== name && label, model, AUTH_LABELS[authType ?? ''])}</small>
                </span>
                {editable && kind && (
                  <button type="button" aria-label={`Edit ${name}`} onClick={() => setEdited(name)}>
                    Edit
                  </button>
                )}
                {editable ? (
                  <button type="button" class="danger" aria-label={`Remove ${name}`} onClick={() => remove(name)}>
                    Remove
                  </button>
                ) : (
                  <small>{SOURCES[source]}</small>
                )}
              </li>
            );
          })}
        </ul>
      )}
      {addable.length > 0 && <AddAgent kinds={addable} />}
      {manageAgents && addable.length === 0 && <p class="note">This server offers no type of which to add an agent.</p>}
      {!manageAgents && (
        <p class="note">
          To add, edit and remove agents here, start the server with <code>reins serve --manage-agents</code>.
        </p>
      )}
    </div>
  );
}
