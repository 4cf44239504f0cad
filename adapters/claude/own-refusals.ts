import { z } from 'zod';
import type { AgentTurn } from '../../machines/contract/index.js';
import { describeAction, type PathBase } from './actions.js';
import { ToolInput } from './frames.js';

const Batch = z.object({
  tool_calls: z.array(z.object({ tool_name: z.string(), tool_input: ToolInput.catch({}), tool_response: z.unknown() })),
});

/** Claude Code's words for a path that its own rules close. */
const REFUSAL = /denied by your permission settings|has been denied/;

/**
 * The reply to the hook that follows a step's tool calls. Claude Code refuses a denied path before any hook or request,
 * and names no rule, so this adds that to the results. It never rejects.
 */
export async function explainRefusals(
  hookInput: unknown,
  base: PathBase,
  whyRefused: AgentTurn['whyRefused'],
): Promise<object> {
  const calls = whyRefused ? (Batch.safeParse(hookInput).data?.tool_calls ?? []) : [];
  const notes = calls.map(async ({ tool_name: tool, tool_input: input, tool_response: result }) => {
    const action = describeAction(tool, input, base);
    if (!action.paths || typeof result !== 'string' || !REFUSAL.test(result)) return [];
    const reason = await whyRefused?.({ kind: 'approval', tool, action });
    return reason ? `${tool} was refused for ${JSON.stringify(action.paths[0])}. ${reason}` : [];
  });
  const additionalContext = (await Promise.all(notes)).flat().join('\n');
  return additionalContext ? { hookSpecificOutput: { hookEventName: 'PostToolBatch', additionalContext } } : {};
}
