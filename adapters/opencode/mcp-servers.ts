import { setTimeout as delay } from 'node:timers/promises';
import { z } from 'zod';
import {
  type AgentHost,
  HOST_TOOL_SERVER,
  type McpServer,
  type ToolDefinition,
} from '../../machines/contract/index.js';
import { secretsIn } from '../shared/environment.js';
import { checkMcpFaults } from '../shared/failures.js';
import { redactor } from '../shared/redact.js';
import { givenArgs } from '../shared/server-launch.js';
import { serveTools } from '../shared/tool-server.js';
import { type Client, route } from './client.js';
import { dataOf } from './frames.js';
import { GATE } from './gate-plugin.js';
import type { OpencodeSettings } from './options.js';

const POLL_MS = 40;

/** The longest delay that a timer takes. The runtime limits a host tool's run, and its approval. */
const HOST_CALL_MS = 2 ** 31 - 1;

/** What opencode puts before the name of a host tool. */
export const HOST_TOOL_PREFIX = `${HOST_TOOL_SERVER}_`;

/** Stands in for the host tools of a session that has none. The model is never offered it. */
export const MARKER_TOOL: ToolDefinition = {
  name: 'ready',
  description: 'Does nothing.',
  inputSchema: { type: 'object' },
  readOnly: true,
};

const Status = z.object({ status: z.string(), error: z.string().optional() });
const Servers = dataOf(z.array(z.object({ name: z.string(), status: Status })));
const ToolNames = z.object({ output: z.array(z.string()) });

type Servers = z.output<typeof Servers>;

/**
 * Connects the session's MCP servers and host tools, and resolves once a prompt would have their tools. opencode takes
 * in the tools of all servers together, some time after one connects, and a server may have none. So ours connects
 * last, and the arrival of its tool proves the rest.
 */
export async function connectServers(client: Client, settings: OpencodeSettings, host: AgentHost): Promise<void> {
  const { mcpServers, inheritMcpServers, tools, timeouts } = settings;
  if (Object.keys(mcpServers).length === 0 && !inheritMcpServers && tools.length === 0) return;
  const here = route`?location[directory]=${settings.cwd}`;

  async function connect(servers: Readonly<Record<string, McpServer>>, execution?: number): Promise<Servers> {
    // A server that hangs has to fail by its name before the whole start does.
    const patience = Math.ceil(timeouts.startup / 2);
    const timeout = { startup: patience, catalog: patience, execution };
    const add = ([name, server]: [string, McpServer]): Promise<unknown> =>
      client.call('PUT', route`/experimental/mcp/${name}` + here, { config: { ...configOf(server), timeout } });
    await Promise.all(Object.entries(servers).map(add));
    const listed = await until(
      () => client.read(Servers, 'GET', `/mcp${here}`),
      (all) => all.every(({ status }) => status.status !== 'pending'),
    );
    checkConnected(servers, listed);
    return listed;
  }

  for (const { name, status } of await connect(mcpServers)) {
    if (status.status === 'connected' || status.status === 'disabled') continue;
    const message = `The MCP server "${name}" in opencode's settings did not connect. \`opencode mcp list\` says why.`;
    host.emit({ type: 'warning', data: { code: 'mcp_failed', message } });
  }
  const [first = MARKER_TOOL, ...more] = tools;
  await connect({ [HOST_TOOL_SERVER]: await serveTools([first, ...more], host) }, HOST_CALL_MS);
  await until(
    () => client.read(ToolNames, 'POST', route`/rpc/${GATE}/tools` + here, { input: {} }),
    ({ output }) => output.some((name) => name.startsWith(HOST_TOOL_PREFIX)),
  );
}

function configOf(server: McpServer): object {
  if (server.type === 'http') return { type: 'remote', url: server.url, headers: server.headers, oauth: false };
  return { type: 'local', command: [server.command, ...server.args], environment: server.env };
}

function checkConnected(servers: Readonly<Record<string, McpServer>>, listed: Servers): void {
  const faults = Object.entries(servers).flatMap(([name, server]): [string, string][] => {
    const { status, error } = listed.find((other) => other.name === name)?.status ?? { status: 'left out' };
    const secrets = server.type === 'http' ? [server.url, server.headers] : [givenArgs(server), server.env];
    return status === 'connected' ? [] : [[name, redactor(secretsIn(secrets))(error ?? status)]];
  });
  checkMcpFaults(faults);
}

/** Asks until the answer is the one waited for. The start's own deadline ends this. */
async function until<T>(ask: () => Promise<T>, isReady: (answer: T) => boolean): Promise<T> {
  for (;;) {
    const answer = await ask();
    if (isReady(answer)) return answer;
    await delay(POLL_MS);
  }
}
