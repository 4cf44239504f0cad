import type { ComponentChildren, VNode } from 'preact';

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
