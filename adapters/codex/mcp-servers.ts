import { resolve } from 'node:path';
import { HOST_TOOL_SERVER, MAX_TIMEOUT, type McpServer, ReinsError } from '../../machines/contract/index.js';
import type { CodexSettings } from './options.js';
import type { ConfigReport } from './replies.js';

/** The name under which events show the tool of a server, given Codex's name for that server. */
export type ToolNamer = (server: string, tool: string) => string;

/** A thread's MCP servers. */
export interface McpPlan {
  /** The thread's `mcp_servers` setting. It travels over stdin, and Codex does not save it. */
  config: object;
  nameTool: ToolNamer;
  /** The error for a refused thread, if one of the servers was the reason. */
  failure(reason: string): ReinsError | undefined;
}

/** Codex gives a server up early enough that the start fails by its name, and not at our own deadline. */
const SHARE_OF_STARTUP = 0.75;

/** The runtime applies the mode to a host tool, and its call lasts as long as that approval. */
const FOR_HOST_TOOLS = { default_tools_approval_mode: 'approve', tool_timeout_sec: MAX_TIMEOUT / 1000 };

/**
 * Plans the caller's servers, the one that carries host tools, and those in Codex's settings. Codex's own way to take
 * a host's tools is of no use: they are fixed when a thread begins, and its sub-agents do not get them.
 */
export function planMcp(settings: CodexSettings, report: ConfigReport, hostTools: McpServer | undefined): McpPlan {
  const ours = Object.entries({ ...settings.mcpServers, ...(hostTools && { [HOST_TOOL_SERVER]: hostTools }) });
  const config = configured(settings, report);
  const names = new Map<string, string>();
  for (const [name, server] of ours) {
    // Entries of one name would be merged, and the user's headers sent to the caller's address.
    let key = name;
    for (let n = 2; Object.hasOwn(config, key); n++) key = `${name}_${n}`;
    if (key !== name && !names.has(name)) config[name] = { enabled: false };
    names.set(key, name);
    config[key] = {
      ...transportOf(server),
      required: true,
      startup_timeout_sec: (settings.timeouts.startup * SHARE_OF_STARTUP) / 1000,
      // Otherwise the model is not told of the tools, and has to search for them.
      omit_tools_from: ['deferred'],
      ...(server === hostTools ? FOR_HOST_TOOLS : asking({})),
    };
  }
  return {
    config,
    nameTool: (server, tool) =>
      names.get(server) === HOST_TOOL_SERVER ? tool : `mcp__${names.get(server) ?? server}__${tool}`,
    failure: (reason) => startFailure(reason, names, settings),
  };
}

/** A trusted repository's servers start, and the user's if the caller wants them. */
function configured(
  { inheritMcpServers, cwd }: CodexSettings,
  { config, layers }: ConfigReport,
): Record<string, object> {
  const ofProject = layers.flatMap(({ name, config }) =>
    name.type === 'project' ? Object.keys(config.mcp_servers ?? {}) : [],
  );
  return Object.fromEntries(
    Object.entries(config.mcp_servers ?? {}).map(([name, server]) => {
      // The thread may load in another folder than the workspace.
      const folder = server.command ? { cwd: resolve(cwd, server.cwd ?? '.') } : {};
      const isOn = inheritMcpServers || ofProject.includes(name);
      return [name, isOn ? { ...folder, ...asking(server.tools ?? {}) } : { enabled: false }];
    }),
  );
}

/** Every tool asks, even one that claims only to read. */
function asking(tools: object): object {
  return {
    default_tools_approval_mode: 'prompt',
    tools: Object.fromEntries(Object.keys(tools).map((tool) => [tool, { approval_mode: 'prompt' }])),
  };
}

function transportOf(server: McpServer): object {
  return server.type === 'http'
    ? { url: server.url, http_headers: server.headers }
    : { command: server.command, args: server.args, env: server.env };
}

function startFailure(reason: string, names: Map<string, string>, settings: CodexSettings): ReinsError | undefined {
  const list = /required MCP servers failed to initialize: (.*)/s.exec(reason)?.[1];
  if (list === undefined) return undefined;
  // Codex names the types of its transport at length, and quotes an address, which may hold a key.
  const readable = Object.values(settings.mcpServers)
    .flatMap((server) => (server.type === 'http' ? [new URL(server.url).href, server.url] : []))
    .reduce((text, url) => text.replaceAll(url, new URL(url).origin), list)
    .replace(/Send message error Transport \[.*?\] error: /g, '')
    .replace(/(?<=^|; )[\w-]+(?=: )/g, (key) => `"${names.get(key) ?? key}"`);
  return new ReinsError('mcp_failed', `An MCP server did not start. ${readable}. Check its command or its address.`);
}
