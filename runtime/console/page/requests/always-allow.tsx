import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { SuggestionBody } from '../../../http/index.js';
import type { Action, Response, Rule } from '../../../index.js';
import { Exact } from '../parts/exact.js';
import { Failure } from '../parts/notices.js';
import { call, path } from '../state/api.js';
import { useLoaded } from '../state/use-loaded.js';

interface Props {
  requestId: string;
  respond(response: Response): void;
}

/** For each type of rule: what one with no wildcard covers, and an example of a wider one. */
const WORDS: Record<Action['type'], [covers: string, wider: string]> = {
  command: ['this program with exactly these arguments, anywhere in the workspace', 'npm test *'],
  edit: ['any change to this path, and to all that lies in it', 'src/**'],
  read: ['reading this path, and all that lies in it', '/usr/include'],
  network: ['this address and every address below it, with any query', '*.example.com'],
  tool: ['this tool, with any input', 'mcp__github__*'],
};

/** Shows the rule that would allow a request from now on, and approves with it. The server suggests the narrowest. */
export function AlwaysAllow({ requestId, respond }: Props): VNode {
  const route = path`/requests/${requestId}/rule`;
  const { value, error } = useLoaded(route, () => call<SuggestionBody>('GET', route));
  if (error) return <Failure message={error.message} />;
  if (!value) return <small>Loading…</small>;
  if (value.rule !== undefined) return <RuleForm rule={value.rule} canWiden={value.canWiden} respond={respond} />;
  return (
    <p class="note">
      There is no rule that covers just this and that this server takes. A rule is for one plain command, path, address
      or tool. You can still allow this for the session.
    </p>
  );
}

function RuleForm({ rule, canWiden, respond }: Pick<Props, 'respond'> & { rule: Rule; canWiden: boolean }): VNode {
  const [[type, suggested]] = Object.entries(typeof rule === 'string' ? { command: rule } : rule) as [
    [Action['type'], string],
  ];
  const [pattern, setPattern] = useState(suggested);
  const [covers, wider] = WORDS[type];
  const chosen = type === 'command' ? pattern : ({ [type]: pattern } as Rule);
  return (
    <div class="confirmation stack">
      <p>This approves, and adds a rule for as long as the session exists:</p>
      <pre class="rule">
        <Exact text={`allow ${type}: ${pattern}`} />
      </pre>
      <small>
        {pattern === suggested
          ? `It covers ${covers}.`
          : 'You have changed the rule. A * stands for anything, so check what else it covers.'}
      </small>
      {canWiden ? (
        <label class="field">
          <small>
            Edit it to allow more, as in <code>{wider}</code>
          </small>
          <input
            value={pattern}
            spellcheck={false}
            autocapitalize="off"
            onInput={(event) => setPattern(event.currentTarget.value)}
          />
        </label>
      ) : (
        <small>
          For a wider rule, the server needs <code>--max-permissions allow-all</code>.
        </small>
      )}
      <div class="buttons">
        <button
          type="button"
          class="primary"
          onClick={() => respond({ type: 'approve', scope: 'session', rule: chosen })}
        >
          Approve and add the rule
        </button>
      </div>
    </div>
  );
}
