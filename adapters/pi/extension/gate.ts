import type { ToolCall, Verdict } from './messages.js';
import type { Pi } from './pi-api.js';
import { QUESTION_TOOL } from './question-tool.js';

/** Holds each tool call until the adapter allows it. Any other answer blocks the call, and so does a throw. */
export function gateTools(pi: Pi, title: string): void {
  pi.on('tool_call', async ({ toolCallId, toolName, input }, { ui, signal }) => {
    const tool = pi.getAllTools().find(({ name }) => name === toolName);
    if (tool?.parameters === QUESTION_TOOL.parameters) return undefined;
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
