import type { VNode } from 'preact';
import type { Request } from '../../../index.js';
import { Diff } from '../parts/diff.js';
import { Exact } from '../parts/exact.js';

/** A request for an approval. */
export type Approval = Extract<Request, { kind: 'approval' }>;

/** All of what a tool call would do. Nothing is cut short, and no box scrolls, so nothing can hide past an edge. */
export function Subject({ request: { action, input } }: { request: Approval }): VNode {
  const { command, diff, url, paths = [] } = action;
  return (
    <>
      {[...(url ? [url] : []), ...paths].map((place) => (
        <code key={place} class="place">
          <Exact text={place} />
        </code>
      ))}
      {command !== undefined && (
        <pre>
          <Exact text={command} />
        </pre>
      )}
      {diff && <Diff text={diff} />}
      {input !== undefined && (
        // With no command or diff, the input is the only full account of the call.
        <details class="fold" open={!command && !diff}>
          <summary>The tool's input</summary>
          <pre>
            <Exact text={JSON.stringify(input, null, 2)} />
          </pre>
        </details>
      )}
    </>
  );
}

/** The text under the title of a program's question. It is not Markdown, which could hide some of it. */
export function Body({ request: { body } }: { request: Request }): VNode | null {
  return body ? (
    <p class="prose">
      <Exact text={body} />
    </p>
  ) : null;
}
