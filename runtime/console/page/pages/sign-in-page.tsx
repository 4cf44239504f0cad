import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Field, Form } from '../parts/forms.js';
import { Failure } from '../parts/notices.js';
import { signIn, tokenInLink } from '../state/sign-in.js';
import { token } from '../state/token.js';

/** The way in, and back in after the server has made a new token. The address is kept, so work goes on where it was. */
export function SignInPage(): VNode {
  const [error, setError] = useState<string>();
  const send = ({ given = '' }): Promise<void> => signIn(tokenInLink(given) ?? given).then(setError);
  const refusal = token.value
    ? 'The server refused this token. It was revoked, or the server has made a new one at a restart.'
    : undefined;
  return (
    <div class="page narrow">
      <h1>Sign in</h1>
      <Form class="card stack" focused onSend={send}>
        <Failure message={error ?? refusal} />
        <p>
          Open the link that <code>reins serve</code> printed, in any tab, or paste it here.
        </p>
        <Field label="Link or token" hint="With REINS_TOKEN set, the token is that, and it lasts across restarts.">
          <input name="given" type="password" autocomplete="off" required />
        </Field>
        <div class="buttons">
          <button type="submit" class="primary">
            Sign in
          </button>
        </div>
      </Form>
    </div>
  );
}
