import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Server, Tool } from '@modelcontextprotocol/server';
import {
  type AgentHost,
  HOST_TOOL_SERVER,
  type McpServer,
  type ToolDefinition,
} from '../../machines/contract/index.js';

type Host = Pick<AgentHost, 'callTool' | 'signal' | 'offerPort'>;

/**
 * Offers a session's host tools as an MCP server on loopback, behind a token of its own, until the session's process
 * ends. A call lasts as long as its approval, so the agent must be given a long timeout for it.
 */
export async function serveTools(tools: readonly ToolDefinition[], host: Host): Promise<McpServer & { type: 'http' }> {
  const [mcp, { toNodeHandler }] = await Promise.all([
    import('@modelcontextprotocol/server'),
    import('@modelcontextprotocol/node'),
  ]);
  const handle = toNodeHandler(mcp.createMcpHandler(() => withTools(new mcp.Server(INFO, FEATURES), tools, host)));
  const authorization = `Bearer ${randomBytes(32).toString('hex')}`;
  const server = createServer((request, response) => {
    const [given, wanted] = [Buffer.from(request.headers.authorization ?? ''), Buffer.from(authorization)];
    if (given.length === wanted.length && timingSafeEqual(given, wanted)) void handle(request, response);
    else response.writeHead(403).end();
  });
  host.signal.throwIfAborted();
  host.signal.addEventListener('abort', () => server.closeAllConnections());
  await once(server.listen({ port: 0, host: '127.0.0.1', signal: host.signal }), 'listening', { signal: host.signal });
  const url = `http://127.0.0.1:${await host.offerPort((server.address() as AddressInfo).port)}/mcp`;
  return { type: 'http', url, headers: { Authorization: authorization } };
}

const INFO = { name: HOST_TOOL_SERVER, version: '1' };
const FEATURES = { capabilities: { tools: {} } };

function withTools(server: Server, tools: readonly ToolDefinition[], host: Host): Server {
  server.setRequestHandler('tools/list', () => ({
    tools: tools.map(({ readOnly, ...tool }) => ({ ...tool, annotations: { readOnlyHint: readOnly } }) as Tool),
  }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq: { signal } }) => {
    const { text, isError } = await host.callTool({ name: params.name, input: params.arguments ?? {}, signal });
    return { content: [{ type: 'text', text }], isError };
  });
  return server;
}
