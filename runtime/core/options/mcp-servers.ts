import { resolve } from 'node:path';
import { z } from 'zod';
import { launchIn } from '../../../adapters/shared/server-launch.js';
import { HOST_TOOL_SERVER, type McpServer } from '../../../machines/contract/index.js';
import { systemText } from './parse.js';

/** An MCP server, as a caller writes it: a program to start, or an address. */
export type McpServerOptions =
  | {
      type?: 'stdio' | undefined;
      command: string;
      args?: readonly string[] | undefined;
      env?: Record<string, string> | undefined;
      cwd?: string | undefined;
    }
  | { type?: 'http' | undefined; url: string; headers?: Record<string, string> | undefined };

const stdio = z.strictObject({
  type: z.literal('stdio').optional(),
  command: systemText.min(1),
  args: z.array(systemText).optional(),
  cwd: systemText.min(1).optional(),
  env: z.record(z.string().regex(/^[^=\0]+$/), systemText).optional(),
});

const http = z.strictObject({
  type: z.literal('http', "expected 'stdio' or 'http'").optional(),
  url: z.url({ protocol: /^https?$/, error: 'expected an http or https URL' }),
  headers: z
    .record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), z.string().regex(/^[^\r\n\0]*$/, 'expected one line'))
    .optional(),
});

/** A union's error would not say which field is wrong. */
const server = z.custom<McpServerOptions>().superRefine((value, context) => {
  const issues = ('url' in Object(value) ? http : stdio).safeParse(value).error?.issues ?? [];
  for (const issue of issues) context.addIssue({ ...issue });
});

/** Checks the `mcpServers` option. Agents build tool names from a server's, with `__` between the parts. */
export const mcpServers = z.record(z.string(), server).superRefine((servers, context) => {
  for (const name of Object.keys(servers)) {
    if (/^[a-zA-Z][a-zA-Z0-9]*([_-][a-zA-Z0-9]+)*$/.test(name) && name.length <= 32 && name !== HOST_TOOL_SERVER)
      continue;
    const message = `expected a name of up to 32 letters, digits and single _ or -, other than "${HOST_TOOL_SERVER}"`;
    context.addIssue({ code: 'custom', path: [name], message });
  }
});

/** A server with its defaults filled in. */
type ResolvedServer = Required<McpServerOptions>;

/** Fills in the defaults. `folder` is where a program starts unless it says. */
export function resolveMcpServers(
  servers: Record<string, McpServerOptions> = {},
  folder = process.cwd(),
): Record<string, ResolvedServer> {
  return mapServers(servers, (given) => {
    if ('url' in given) return { type: 'http', url: given.url, headers: { ...given.headers } };
    const { command, args = [], env, cwd = '.' } = given;
    return { type: 'stdio', command, args: [...args], env: { ...env }, cwd: resolve(folder, cwd) };
  });
}

/** Servers as agents take them. Agents start a program in the workspace, which could then supply its code. */
export function launchableServers(servers: Record<string, ResolvedServer>): Record<string, McpServer> {
  return mapServers(servers, (server) => {
    if (server.type === 'http') return server;
    return { type: 'stdio', ...launchIn(server.cwd, server.command, server.args), env: server.env };
  });
}

function mapServers<From, To>(servers: Record<string, From>, change: (server: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(servers).map(([name, server]) => [name, change(server)]));
}
