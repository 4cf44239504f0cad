import { setImmediate as nextTick } from 'node:timers/promises';
import type { HarnessSession, Traits } from './harness-agent.js';
import type { Call, PartOf } from './parts.js';

/** A harness's request to run a call. */
export type Approval = PartOf<'tool-approval-request'>;

/**
 * Pi asks about all the calls of a step at once, but the SDK closes the stream at the first request, and Pi then waits
 * for ever. The SDK passes on an answer only for a request in its session's private map, so the rest are put there.
 */
export async function lostApprovals(
  session: HarnessSession,
  unasked: Call[],
  tools: Traits['tools'],
): Promise<Approval[]> {
  const lost = unasked.filter(({ toolName }) => ['edit', 'bash'].includes(tools.get(toolName) ?? ''));
  if (lost.length === 0) return [];
  // Pi drops an answer that comes before it has begun to wait.
  await nextTick();
  const { pendingToolApprovals } = session as unknown as { pendingToolApprovals: Map<string, object> };
  return lost.map((toolCall) => {
    const { toolCallId: approvalId, input } = toolCall;
    pendingToolApprovals.set(approvalId, { ...toolCall, approvalId, input: JSON.stringify(input), kind: 'builtin' });
    return { type: 'tool-approval-request', approvalId, toolCall };
  });
}
