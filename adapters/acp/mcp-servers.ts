import { HOST_TOOL_SERVER, type McpServer, ReinsError } from '../../machines/contract/index.js';
import { isLoopback } from '../shared/proxy.js';
import type { Handshake } from './frames.js';

/** MCP servers by name. */
export type Servers = Readonly<Record<string, McpServer>>;

type Variables = Readonly<Record<string, string>>;

/** Servers as the call that opens a session takes them. Every agent takes a program, but not every one an address. */
export function serverParams(servers: Servers, { agentCapabilities }: Handshake, label: string): object[] {
  const listed = (values: Variables): object[] => Object.entries(values).map(([name, value]) => ({ name, value }));
  return Object.entries(servers).map(([name, server]) => {
    if (server.type === 'stdio') return { name, command: server.command, args: server.args, env: listed(server.env) };
    if (agentCapabilities?.mcpCapabilities?.http) return { name, ...server, headers: listed(server.headers) };
    const refused =
      name === HOST_TOOL_SERVER
        ? 'host "tools" are refused. Offer them as a stdio server in "mcpServers"'
        : `the server "${name}" is refused. Give it as a program`;
    throw new ReinsError('unsupported', `${label} takes no MCP server over HTTP, so ${refused}.`);
  });
}

/** The same servers, with each variable and header rewritten, for an agent that would expand what is in them. */
export function mapValues(servers: Servers, rewrite: (value: string) => string): Servers {
  const all = (values: Variables): Variables =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, rewrite(value)]));
  const one = (server: McpServer): McpServer =>
    server.type === 'http' ? { ...server, headers: all(server.headers) } : { ...server, env: all(server.env) };
  return Object.fromEntries(Object.entries(servers).map(([name, server]) => [name, one(server)]));
}

/** Whether an agent with this environment may reach an address through a proxy. */
export function mayBeProxied(url: string, env: Variables): boolean {
  return hasProxy(env) && !isLoopback(url);
}

function hasProxy(env: Variables): boolean {
  return Object.entries(env).some(([name, value]) => /^(https?|all)_proxy$/i.test(name) && value !== '');
}
