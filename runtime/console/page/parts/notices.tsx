import type { ComponentChildren, VNode } from 'preact';
import { linkTo } from '../state/address.js';
import { dismiss, messages } from '../state/messages.js';
import { Exact } from './exact.js';

/** Stands where there is nothing to show, and says why. */
export function Empty({ title, children }: { title?: string; children: ComponentChildren }): VNode {
  return (
    <div class="empty">
      {title && <h2>{title}</h2>}
      <p>{children}</p>
    </div>
  );
}

/** A failure, if there is one. */
export function Failure({ message }: { message?: string }): VNode | null {
  return message ? (
    <p class="note bad" role="alert">
      {message}
    </p>
  ) : null;
}

/** The messages that outlast their pages. */
export function Messages(): VNode {
  return (
    <div class="messages">
      {messages.value.map(({ id, tone, text, subject, sessionId }) => (
        <div key={id} class={`message ${tone}`} role="alert">
          <p>
            {text} {sessionId !== undefined && <a href={linkTo('sessions', sessionId)}>Open the session</a>}
            {subject && (
              <code class="clipped">
                <Exact text={subject} />
              </code>
            )}
          </p>
          <button type="button" onClick={() => dismiss(id)}>
            Dismiss
          </button>
        </div>
      ))}
    </div>
  );
}
