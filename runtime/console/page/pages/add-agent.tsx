import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ChoicesBody } from '../../../http/index.js';
import { Field, Form } from '../parts/forms.js';
import { Failure } from '../parts/notices.js';
import { call } from '../state/api.js';
import { useAction } from '../state/use-action.js';

type Kind = ChoicesBody['kinds'][number];

/** What each source of a credential is called. */
export const AUTH_LABELS: Record<string, string> = {
  subscription: 'Subscription login',
  inherit: "The server's environment",
  apiKey: 'API key',
  oauthToken: 'OAuth token',
  credential: 'Credential',
};

/** Stores an agent of one of some kinds, of which there is at least one. */
export function AddAgent({ kinds }: { kinds: Kind[] }): VNode {
  const [chosenKind, setKind] = useState<string>();
  const [chosenAuth, setAuth] = useState('');
  const action = useAction();
  const { kind, defaultAuth, credentials } = kinds.find(({ kind }) => kind === chosenKind) ?? (kinds[0] as Kind);
  const sources = [...new Set([defaultAuth, 'inherit', ...credentials.map(({ auth }) => auth)])];
  const source = sources.includes(chosenAuth) ? chosenAuth : defaultAuth;
  const credential = credentials.find(({ auth }) => auth === source);
  const add = ({ name, model, secret = '' }: Partial<Record<string, string>>, form: HTMLFormElement): Promise<void> =>
    action.run(async () => {
      await call('POST', '/agents', { name, kind, model, auth: credential ? { [source]: parsed(secret) } : source });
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
          <select value={kind} onChange={(event) => setKind(event.currentTarget.value)}>
            {kinds.map(({ kind, label }) => (
              <option key={kind} value={kind}>
                {label}
              </option>
            ))}
          </select>
        </Field>
        <Field label="Model">
          <input name="model" placeholder="The type's default" />
        </Field>
        <Field label="Account">
          <select value={source} onChange={(event) => setAuth(event.currentTarget.value)}>
            {sources.map((source) => (
              <option key={source} value={source}>
                {AUTH_LABELS[source]}
              </option>
            ))}
          </select>
        </Field>
      </div>
      {credential && (
        <Field label={AUTH_LABELS[source] ?? source} hint="It is stored sealed, and never shown again.">
          <input key={kind + source} name="secret" type="password" required autocomplete="off" />
        </Field>
      )}
      {!credential && (
        <small>
          It gets a home of its own, without the server's login. <code>reins doctor</code> shows how to log in there.
        </small>
      )}
      <Failure message={action.error} />
      <div class="buttons">
        <button type="submit" class="primary" aria-disabled={action.busy}>
          Add agent
        </button>
      </div>
    </Form>
  );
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
