import type { ToolCall, Verdict } from './messages.js';
import type { OwnTools } from './own-tools.js';
import type { Pi } from './pi-api.js';

/** Holds each tool call until the adapter allows it. Any other answer blocks the call, and so does a throw. */
export function gateTools(pi: Pi, title: string, own: OwnTools): void {
  pi.on('tool_call', async ({ toolCallId, toolName, input }, { ui, signal }) => {
    const tool = pi.getAllTools().find(({ name }) => name === toolName);
    if (tool && own.has(tool.parameters)) return undefined;
    // The extensions that Pi finds by itself come after this one, and could rewrite what was approved.
    freeze(input);
    const call: ToolCall = { toolCallId, tool: toolName, input, builtIn: tool?.sourceInfo.source === 'builtin' };
    const answer = await ui.input(title, JSON.stringify(call), { signal });
    const verdict: Verdict = answer === undefined ? { allow: false } : JSON.parse(answer);
    return verdict.allow ? undefined : { block: true, reason: verdict.reason || 'The user did not allow this.' };
  });
}

function freeze(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  for (const member of Object.values(Object.freeze(value))) freeze(member);
}
