import { resolve, sep } from 'node:path';
import { z } from 'zod';
import { HOST_TOOL_SERVER, type McpServer } from '../../machines/abilities.js';
import { systemText } from './parse.js';

/** An MCP server, as a caller writes it: a program to start, or an address. */
export type McpServerOptions =
  | { type?: 'stdio'; command: string; args?: string[]; env?: Record<string, string> }
  | { type?: 'http'; url: string; headers?: Record<string, string> };

const stdio = z.strictObject({
  type: z.literal('stdio').optional(),
  command: systemText.min(1),
  args: z.array(systemText).optional(),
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

/** Fills in the defaults. A relative command is the host's: the workspace must not get to supply the program. */
export function resolveMcpServers(servers: Record<string, McpServerOptions> = {}): Record<string, McpServer> {
  const resolved = (given: McpServerOptions): McpServer => {
    if ('url' in given) return { type: 'http', url: given.url, headers: { ...given.headers } };
    const command = given.command.includes(sep) ? resolve(given.command) : given.command;
    return { type: 'stdio', command, args: [...(given.args ?? [])], env: { ...given.env } };
  };
  return Object.fromEntries(Object.entries(servers).map(([name, given]) => [name, resolved(given)]));
}
