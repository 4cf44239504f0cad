import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AgentBody, ChoicesBody } from '../../../http/index.js';
import { Field } from '../parts/forms.js';

/** A type of agent. */
export type Kind = ChoicesBody['kinds'][number];

/** What each source of a credential is called. */
export const AUTH_LABELS: Record<string, string> = {
  subscription: 'Subscription login',
  inherit: "The server's environment",
  apiKey: 'API key',
  oauthToken: 'OAuth token',
  credential: 'Credential',
};

/** An agent's model and credential. For an `agent` that exists, an empty credential keeps the one that it has. */
export function AccountFields({
  kind: { kind, defaultAuth, credentials },
  agent,
}: {
  kind: Kind;
  agent?: AgentBody;
}): VNode {
  const [chosen, setChosen] = useState('');
  const current = agent?.authType ?? defaultAuth;
  const sources = [...new Set([defaultAuth, 'inherit', ...credentials.map(({ auth }) => auth), current])];
  const source = sources.includes(chosen) ? chosen : current;
  const isKept = agent !== undefined && source === current;
  return (
    <>
      <div class="pair">
        <Field label="Model">
          <input name="model" defaultValue={agent?.model} placeholder="The type's default" />
        </Field>
        <Field label="Account">
          <select name="source" value={source} onChange={(event) => setChosen(event.currentTarget.value)}>
            {sources.map((source) => (
              <option key={source} value={source}>
                {AUTH_LABELS[source]}
              </option>
            ))}
          </select>
        </Field>
      </div>
      {isSecret(source) ? (
        <Field label={AUTH_LABELS[source] ?? source} hint="It is stored sealed, and never shown again.">
          <input
            key={kind + source}
            name="secret"
            type="password"
            required={!isKept}
            placeholder={isKept ? 'Leave empty to keep it' : undefined}
            autocomplete="off"
          />
        </Field>
      ) : (
        <small>
          It gets a home of its own, without the server's login. <code>reins doctor</code> shows how to log in there.
        </small>
      )}
    </>
  );
}

/** The `auth` that those fields give. A secret that was left empty gives none. */
export function authOf({ source = '', secret }: Partial<Record<string, string>>): unknown {
  return isSecret(source) ? secret && { [source]: parsed(secret) } : source;
}

function isSecret(source: string): boolean {
  return source !== 'subscription' && source !== 'inherit';
}

/** Some kinds take a credential as a JSON object. */
function parsed(secret: string): unknown {
  try {
    return secret.startsWith('{') ? JSON.parse(secret) : secret;
  } catch {
    // The parser's own message would quote the secret.
    throw new Error('The credential begins like JSON, but is not valid. Paste all of it.');
  }
}
