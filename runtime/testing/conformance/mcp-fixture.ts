import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import type { McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';
import type { McpServerOptions } from '../../index.js';
import type { Bench } from './bench.js';

/** An MCP server whose tool `taste` answers with its input and `flavour`. */
export async function tastingServer(flavour: string): Promise<McpServer> {
  const { McpServer } = await import('@modelcontextprotocol/server');
  const server = new McpServer({ name: 'fixture', version: '1' });
  const inputSchema = z.object({ fruit: z.string() });
  server.registerTool('taste', { description: 'Tastes a fruit.', inputSchema }, ({ fruit }) => ({
    content: [{ type: 'text', text: `${fruit} is ${flavour}` }],
    structuredContent: { taste: `${fruit} is ${flavour}` },
    _meta: { 'example.test/tasted': true },
  }));
  return server;
}

/** The server as a program, which takes its flavour from the environment and marks a file when it starts. */
export function stdioFixture(flavour: string, mark?: string): McpServerOptions & { command: string; args: string[] } {
  const program = fileURLToPath(new URL('mcp-program.js', import.meta.url));
  return { command: process.execPath, args: [program, ...(mark ? [mark] : [])], env: { FLAVOUR: flavour } };
}

/** The server on loopback. It refuses a request without its header. */
export async function httpFixture({ defer }: Bench, flavour: string): Promise<McpServerOptions> {
  const [{ createMcpHandler }, { toNodeHandler }] = await Promise.all([
    import('@modelcontextprotocol/server'),
    import('@modelcontextprotocol/node'),
  ]);
  const handle = toNodeHandler(createMcpHandler(() => tastingServer(flavour)));
  const headers = { 'x-api-key': 'made-up-$mcp-key' };
  const server = createServer((request, response) => {
    if (request.headers['x-api-key'] === headers['x-api-key']) void handle(request, response);
    else response.writeHead(403).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`, headers };
}
