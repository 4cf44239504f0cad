import { join } from 'node:path';
import type { Hidden, ToolCall, Verdict } from './messages.js';
import type { OwnTools } from './own-tools.js';
import type { Pi } from './pi-api.js';

/** Holds each tool call until the adapter allows it. Any other answer blocks the call, and so does a throw. */
export function gateTools(pi: Pi, title: string, own: OwnTools): void {
  const hiddenFrom = new Map<string, Hidden>();
  pi.on('tool_result', ({ toolCallId, content }) => {
    const hidden = hiddenFrom.get(toolCallId);
    hiddenFrom.delete(toolCallId);
    return hidden && withoutMatchesIn(hidden, content);
  });
  pi.on('tool_call', async ({ toolCallId, toolName, input }, { ui, signal }) => {
    const tool = pi.getAllTools().find(({ name }) => name === toolName);
    if (tool && own.has(tool.parameters)) return undefined;
    const call: ToolCall = { toolCallId, tool: toolName, input, builtIn: tool?.sourceInfo.source === 'builtin' };
    const question = JSON.stringify(call);
    if (call.builtIn) keepLeadingAt(input);
    // The extensions that Pi finds by itself come after this one, and could rewrite what was approved.
    freeze(input);
    const answer = await ui.input(title, question, { signal });
    const verdict: Verdict = answer === undefined ? { allow: false } : JSON.parse(answer);
    if (verdict.allow && verdict.hidden) hiddenFrom.set(toolCallId, verdict.hidden);
    return verdict.allow ? undefined : { block: true, reason: verdict.reason || 'The user did not allow this.' };
  });
}

/** Each line of a search's result starts with its file, and then `:LINE:` for a match or `-LINE-` for its context. */
function withoutMatchesIn({ root, patterns }: Hidden, content: { text?: string }[]): object | undefined {
  const lines = content.flatMap(({ text = '' }) => text.split('\n'));
  const expressions = patterns.map((source) => new RegExp(source, 'is'));
  const isHidden = (file: string): boolean => expressions.some((expression) => expression.test(join(root, file)));
  // A file's own name may look like the end of one.
  const kept = lines.filter(
    (line) => ![...line.matchAll(/[:-]\d+[:-] /g)].some(({ index }) => isHidden(line.slice(0, index))),
  );
  if (kept.length === lines.length) return undefined;
  // The details of a long result repeat its text.
  return { content: [{ type: 'text', text: kept.join('\n').trim() || 'No matches found' }], details: {} };
}

/** An older Pi drops it, so that `@/etc/passwd` would be judged as inside the workspace, and be another file. */
function keepLeadingAt(input: { path?: unknown }): void {
  if (typeof input.path === 'string' && input.path.startsWith('@')) input.path = `./${input.path}`;
}

function freeze(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  for (const member of Object.values(Object.freeze(value))) freeze(member);
}
