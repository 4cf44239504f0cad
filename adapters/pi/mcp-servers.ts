import { join } from 'node:path';
import type { McpServer } from '../../machines/contract/index.js';
import { mapValues } from '../shared/map-values.js';
import type { McpSetup } from './extension/messages.js';
import type { PiSettings } from './options.js';

/** The part of the start's time that servers get, so that a silent one is named before the start as a whole times out. */
const SHARE_OF_STARTUP = 0.8;

/** Whether a session can have any MCP server. */
export function usesMcp({ mcpServers, inheritMcpServers, trustWorkspace }: PiSettings): boolean {
  return Object.keys(mcpServers).length > 0 || inheritMcpServers || trustWorkspace;
}

/** What our extension is to connect. */
export function mcpSetup(settings: PiSettings, agentDir: string): McpSetup {
  const { mcpServers, inheritMcpServers, trustWorkspace, cwd, timeouts } = settings;
  return {
    servers: mapValues(mcpServers, toEntry),
    usersFile: inheritMcpServers ? join(agentDir, 'mcp.json') : undefined,
    projectFile: trustWorkspace ? join(cwd, '.pi', 'mcp.json') : undefined,
    waitMs: timeouts.startup * SHARE_OF_STARTUP,
  };
}

function toEntry(server: McpServer): object {
  const values =
    server.type === 'http' ? { headers: mapValues(server.headers, literal) } : { env: mapValues(server.env, literal) };
  return { ...server, ...values, exposure: 'direct' };
}

/** Pi runs a value that starts with `!` as a command, and expands `$NAME` in any other. */
function literal(value: string): string {
  return value.replace(/^!|\$/g, '$$$&');
}
