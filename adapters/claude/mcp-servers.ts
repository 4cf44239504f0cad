import { type Files, HOST_TOOL_SERVER, type McpServer } from '../../machines/contract/index.js';
import { checkMcpFaults } from '../shared/failures.js';
import { foldersFromRoot } from '../shared/instructions.js';
import { readStateFile } from '../shared/settings-file.js';
import type { ControlChannel } from './channel.js';
import type { Folders } from './environment.js';
import { McpReport, UserServers } from './frames.js';
import { HOST_SERVER_CONFIG } from './host-tools.js';
import type { ClaudeSettings } from './options.js';

/** A program would otherwise inherit the session's credential from Claude Code. */
const NO_CREDENTIAL = { ANTHROPIC_API_KEY: '', ANTHROPIC_AUTH_TOKEN: '', CLAUDE_CODE_OAUTH_TOKEN: '' };

/**
 * The servers that `claude mcp add` has saved and that would load: all with `inheritMcpServers`, and otherwise those
 * that come along with a source of settings. A server of the session replaces one of the same name.
 */
export async function usersServers(
  files: Files,
  settings: ClaudeSettings,
  { stateFiles }: Folders,
  sources: readonly string[],
): Promise<Record<string, unknown>> {
  const scopes = settings.inheritMcpServers ? ['user', 'local'] : sources;
  const servers: Record<string, unknown> = {};
  for (const file of stateFiles) {
    const { mcpServers, projects } = UserServers.parse(await readStateFile(files, file));
    if (scopes.includes('user')) Object.assign(servers, mcpServers);
    if (scopes.includes('local'))
      for (const folder of await foldersFromRoot(files, settings.cwd))
        Object.assign(servers, projects[folder]?.mcpServers);
  }
  for (const name of [HOST_TOOL_SERVER, ...Object.keys(settings.mcpServers)]) delete servers[name];
  return servers;
}

/** Connects the session's servers. Unlike those given at launch, these are waited for and have no `${NAME}` expanded. */
export async function connectServers(channel: ControlChannel, { mcpServers, tools }: ClaudeSettings): Promise<void> {
  const given = Object.entries(mcpServers).map(([name, server]) => [name, withoutCredential(server)]);
  if (given.length === 0) return;
  const servers = Object.fromEntries(given);
  // A server of ours that is left out would be removed.
  if (tools.length > 0) servers[HOST_TOOL_SERVER] = { type: 'sdk', name: HOST_TOOL_SERVER, ...HOST_SERVER_CONFIG };
  const { errors } = McpReport.parse(await channel.request({ subtype: 'mcp_set_servers', servers }));
  const status = await serverStatus(channel);
  const failed = Object.keys(mcpServers).filter((name) => status.get(name) !== 'connected');
  checkMcpFaults(failed.map((name) => [name, errors[name] ?? status.get(name) ?? 'not loaded']));
}

/** The state of each server that Claude Code has, by name. */
export async function serverStatus(channel: ControlChannel): Promise<Map<string, string>> {
  const { mcpServers } = McpReport.parse(await channel.request({ subtype: 'mcp_status' }));
  return new Map(mcpServers.map(({ name, status }) => [name, status]));
}

function withoutCredential(server: McpServer): McpServer {
  return server.type === 'stdio' ? { ...server, env: { ...NO_CREDENTIAL, ...server.env } } : server;
}
