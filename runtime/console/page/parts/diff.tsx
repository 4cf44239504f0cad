import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { Exact } from './exact.js';

const CLASSES: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

/** All of a unified diff. Lines of one sort share an element, so a new file of any length is cheap. */
export function Diff({ text }: { text: string }): VNode {
  return useMemo(
    () => (
      <pre class="diff">
        {runsOf(text).map(({ sort, lines }, index) => (
          <span key={index} class={sort}>
            <Exact text={lines.join('\n')} />
          </span>
        ))}
      </pre>
    ),
    [text],
  );
}

function runsOf(text: string): { sort?: string; lines: string[] }[] {
  const runs: ReturnType<typeof runsOf> = [];
  // Past the first hunk, a line that looks like a file's header may be content.
  let isHeader = text.includes('\n@@');
  for (const line of text.replace(/\n$/, '').split('\n')) {
    isHeader &&= /^(--- |\+\+\+ |diff |index |Index: |=+$)/.test(line);
    const sort = isHeader ? 'hunk' : CLASSES[line.charAt(0)];
    const last = runs.at(-1);
    if (last && last.sort === sort) last.lines.push(line);
    else runs.push({ sort, lines: [line] });
  }
  return runs;
}
