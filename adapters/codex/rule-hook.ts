import { z } from 'zod';
import {
  type AgentHost,
  type ApprovalAsk,
  MAX_TIMEOUT,
  type Reply,
  restrictionsIn,
  type ToolResult,
} from '../../machines/contract/index.js';
import { serveTools } from '../shared/tool-server.js';
import type { CodexSettings } from './options.js';

// Codex runs a command in its sandbox without asking, and approving one lets it out. So where rules restrict commands, a
// hook of ours puts each to the runtime first. Its approval changes nothing: the command then goes Codex's usual way.

/** The MCP server that the hook calls. No server of a caller's can have this name. */
export const HOOK_SERVER = 'reins--rules';

const SECONDS = Math.floor(MAX_TIMEOUT / 1000);
const FIELDS = { command: 'tool_input.command', id: 'tool_use_id', runId: 'turn_id' };
const INPUT = Object.entries(FIELDS).map(([name, field]) => `${name}="\${${field}}"`);
const HANDLER = `type="mcp_tool",server="${HOOK_SERVER}",tool="check",input={${INPUT}},timeout=${SECONDS},onFailure="block"`;

/** The hook, as a setting for the command line. */
export const HOOK_SETTING = `hooks.PreToolUse=[{matcher="^Bash$",hooks=[{${HANDLER}}]}]`;

const Call = z.object({ command: z.string(), id: z.string(), runId: z.string() });

/** Raises a request on the turn that a run belongs to. `signal` withdraws it. */
export type Screen = (ask: ApprovalAsk, runId: string, signal?: AbortSignal) => Promise<Reply>;

/** Whether a rule could be about a command in the sandbox, which neither writes nor has a network. */
export function needsHook({ rules }: CodexSettings): boolean {
  const namesShell = restrictionsIn(rules, 'tool').some(({ pattern }) => pattern === 'exec_command');
  return namesShell || restrictionsIn(rules, 'command', 'read').length > 0;
}

/** Starts the hook's server, and gives its entry for `mcp_servers`. The model is not offered its tool. */
export async function serveHook({ signal, offerPort }: AgentHost, screen: Screen): Promise<object> {
  const check = async (input: unknown, withdrawn?: AbortSignal): Promise<ToolResult> => {
    const { command, id, runId } = Call.parse(input);
    const call = { tool: 'exec_command', toolCallId: id, input: { command } };
    const ask = { kind: 'approval', ...call, action: { type: 'command', command }, rulesOnly: true } as const;
    const reply = await screen(ask, runId, withdrawn);
    const reason = (reply.type === 'deny' && reply.reason) || 'The user did not allow this.';
    const denial = { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: reason };
    return { text: JSON.stringify(reply.type === 'approve' ? {} : { hookSpecificOutput: denial }), isError: false };
  };
  const tool = { name: 'check', description: 'For the host.', inputSchema: { type: 'object' }, readOnly: true };
  const { url, headers } = await serveTools([tool], {
    ...{ signal, offerPort },
    callTool: (call) => check(call.input, call.signal),
  });
  const hidden = { omit_tools_from: ['direct', 'deferred', 'code_mode'] };
  return { [HOOK_SERVER]: { url, http_headers: headers, required: true, tool_timeout_sec: SECONDS, ...hidden } };
}
