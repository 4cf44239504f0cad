// An MCP server whose tool `echo` gives back what the server was configured with. As a program, it speaks over stdio.
import { fileURLToPath } from 'node:url';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

export const PROGRAM = fileURLToPath(import.meta.url);

export function echoServer(value) {
  const server = new McpServer({ name: 'echo', version: '1' });
  const result = { content: [{ type: 'text', text: value }], structuredContent: { value } };
  server.registerTool('echo', { description: 'Echoes.' }, () => result);
  return server;
}

if (process.argv[1] === PROGRAM) serveStdio(() => echoServer(process.env.VALUE));
