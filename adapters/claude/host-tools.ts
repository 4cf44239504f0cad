import { type AgentHost, HOST_TOOL_SERVER, MAX_TIMEOUT, type ToolDefinition } from '../../machines/contract/index.js';
import type { ControlChannel } from './channel.js';
import { type Frame, McpRequest } from './frames.js';

const PREFIX = `mcp__${HOST_TOOL_SERVER}__`;

/** A call lasts as long as its approval, and the runtime bounds the tool itself. */
export const HOST_SERVER_CONFIG = { timeout: MAX_TIMEOUT, disableAutoBackground: true };

/** The bare name of a granted host tool, from Claude Code's name for it. */
export function hostToolName(tool: string, granted: readonly ToolDefinition[]): string | undefined {
  return granted.find(({ name }) => tool === PREFIX + name)?.name;
}

/** The session's host tools, as an MCP server whose messages travel on the control channel. No port is opened. */
export class HostTools {
  readonly #channel: ControlChannel;
  readonly #tools: readonly ToolDefinition[];
  readonly #callTool: AgentHost['callTool'];
  readonly #calls = new Map<unknown, AbortController>();

  constructor(channel: ControlChannel, tools: readonly ToolDefinition[], callTool: AgentHost['callTool']) {
    this.#channel = channel;
    this.#tools = tools;
    this.#callTool = callTool;
  }

  /** Serves a request, if it is a message for this server. */
  serve({ request_id: requestId, request }: Frame<'control_request'>): boolean {
    const message = McpRequest.safeParse(request).data?.message;
    if (!message) return false;
    this.#answer(message)
      .then((body) =>
        this.#channel.reply(requestId, { mcp_response: { jsonrpc: '2.0', id: message.id ?? 0, ...body } }),
      )
      // A write fails only when the process is gone, and the connection reports that.
      .catch(() => {});
    return true;
  }

  async #answer({ id, method, params = {} }: McpRequest['message']): Promise<object> {
    switch (method) {
      case 'initialize': {
        const serverInfo = { name: HOST_TOOL_SERVER, version: '1' };
        return { result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } };
      }
      case 'tools/list': {
        const tools = this.#tools.map(({ readOnly, ...tool }) => ({
          ...tool,
          annotations: { readOnlyHint: readOnly },
        }));
        return { result: { tools } };
      }
      case 'tools/call':
        return { result: await this.#call(id, params) };
      case 'notifications/cancelled':
        this.#calls.get(params.requestId)?.abort();
        return { result: {} };
      default:
        return id === undefined ? { result: {} } : { error: { code: -32601, message: 'Method not found' } };
    }
  }

  async #call(id: unknown, params: NonNullable<McpRequest['message']['params']>): Promise<object> {
    const { name = '', arguments: input, _meta: meta } = params;
    const call = new AbortController();
    this.#calls.set(id, call);
    const toolCallId = meta?.['claudecode/toolUseId'];
    const { text, isError } = await this.#callTool({ name, input, toolCallId, signal: call.signal });
    this.#calls.delete(id);
    return { content: [{ type: 'text', text }], isError };
  }
}
