import type { VNode } from 'preact';
import type { AgentBody } from '../../../http/index.js';
import { joined } from '../parts/format.js';
import { Empty, Failure } from '../parts/notices.js';
import { call, path } from '../state/api.js';
import type { Overview } from '../state/overview.js';
import { useAction } from '../state/use-action.js';
import { AddAgent, AUTH_LABELS } from './add-agent.js';

const SOURCES: Record<AgentBody['source'], string> = {
  kind: 'Built in',
  declared: 'Set by the server',
  stored: 'Stored',
};

/** The agents on offer, and the way to add and remove stored ones. */
export function AgentsPage({ choices: { agents, kinds, manageAgents } }: Overview): VNode {
  const action = useAction();
  const addable = kinds.filter((kind) => kind.addable);
  const labelOf = (kind: string): string => kinds.find((one) => one.kind === kind)?.label ?? kind;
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
          {agents.map(({ name, kind, source, editable, model, authType }) => (
            <li key={name} class="agent-item">
              <span class="name">
                <strong class="clipped">{name}</strong>
                <small>{joined(labelOf(kind) !== name && labelOf(kind), model, AUTH_LABELS[authType ?? ''])}</small>
              </span>
              {editable ? (
                <button type="button" class="danger" aria-label={`Remove ${name}`} onClick={() => remove(name)}>
                  Remove
                </button>
              ) : (
                <small>{SOURCES[source]}</small>
              )}
            </li>
          ))}
        </ul>
      )}
      {addable.length > 0 && <AddAgent kinds={addable} />}
      {manageAgents && addable.length === 0 && <p class="note">This server offers no type of which to add an agent.</p>}
      {!manageAgents && (
        <p class="note">
          To add and remove agents here, start the server with <code>reins serve --manage-agents</code>.
        </p>
      )}
    </div>
  );
}
