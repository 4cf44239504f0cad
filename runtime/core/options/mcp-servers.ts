import { resolve } from 'node:path';
import { z } from 'zod';
import { redactable } from '../../../adapters/shared/environment.js';
import { mapValues } from '../../../adapters/shared/map-values.js';
import { launchIn } from '../../../adapters/shared/server-launch.js';
import { HOST_TOOL_SERVER, type McpServer, ReinsError } from '../../../machines/contract/index.js';
import { parse, systemText } from './parse.js';
import { escapeVariables, Variables } from './variables.js';

/**
 * An MCP server, as a caller writes it: a program to start, or an address. Its name in `mcpServers` has up to 32
 * letters, digits and single `_` or `-`.
 *
 * `command`, `args`, `cwd`, `url` and the values of `env` and `headers` may use `${NAME}`. `${NAME:-default}` gives the
 * default if the variable is unset or empty, and `$NAME` is plain text. Variables are read in your program, wherever the
 * agent runs, and again when the session is reopened. Your program's `REINS_` settings are not among them. A value is
 * redacted like a credential, unless it is a path that exists, a plain word, or under 8 characters.
 */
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

/** An address that has a variable is checked once that is filled in. */
const httpTemplate = http.extend({ url: systemText.includes('${') });

const filledServers = z.object({
  mcpServers: z.record(z.string(), z.discriminatedUnion('type', [stdio.required(), http.required()])),
});

/** A union's error would not say which field is wrong. */
const server = z.custom<McpServerOptions>().superRefine((value, context) => {
  if (httpTemplate.safeParse(value).success) return;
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

/** Fills in the defaults, and leaves the variables. `folder` is where a program starts unless it says. */
export function resolveMcpServers(
  servers: Record<string, McpServerOptions> = {},
  folder = process.cwd(),
): Record<string, ResolvedServer> {
  return mapValues(servers, (given) => {
    if ('url' in given) return { type: 'http', url: given.url, headers: { ...given.headers } };
    const { command, args = [], env, cwd = '.' } = given;
    // A variable at the start may well hold an absolute path.
    const absolute = cwd.startsWith('${') ? cwd : resolve(escapeVariables(folder), cwd);
    return { type: 'stdio', command, args: [...args], env: { ...env }, cwd: absolute };
  });
}

/** Servers as agents take them, with their variables filled from `env`, and the values that are now secrets. */
export function launchableServers(
  servers: Record<string, McpServerOptions> | undefined,
  env: NodeJS.ProcessEnv,
  folder = process.cwd(),
): { servers: Record<string, McpServer>; secrets: string[] } {
  const variables = new Variables(env);
  const filled = mapValues(resolveMcpServers(servers, folder), (server, name) => {
    const expanded = mapTexts(server, (text) => variables.expand(text));
    if (variables.unset.size === 0) return expanded;
    throw new ReinsError(
      'invalid_options',
      `"mcpServers.${name}" needs ${[...variables.unset].join(' and ')}, which the environment does not set. Set a value, give a default as in \${NAME:-default}, or write $\${ for a literal \${.`,
    );
  });
  parse(filledServers, { mcpServers: filled }, 'options, with their variables filled in');
  return {
    // Agents start a program in the workspace, which could then supply its code.
    servers: mapValues(filled, (server): McpServer => {
      if (server.type === 'http') return server;
      return { type: 'stdio', ...launchIn(resolve(folder, server.cwd), server.command, server.args), env: server.env };
    }),
    secrets: redactable(variables.secrets),
  };
}

/** Servers in which nothing is taken for a variable. */
export function literalServers(servers: Record<string, McpServerOptions>): Record<string, McpServerOptions> {
  return mapValues(servers, (server) => mapTexts(server, escapeVariables));
}

function mapTexts<Value>(value: Value, change: (text: string) => string): Value {
  return JSON.parse(JSON.stringify(value), (_, item) => (typeof item === 'string' ? change(item) : item));
}
