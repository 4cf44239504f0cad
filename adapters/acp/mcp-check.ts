import { EventSourceParserStream } from 'eventsource-parser/stream';
import { type AgentHost, type AgentSettings, type McpServer, messageOf } from '../../machines/contract/index.js';
import { checkMcpFaults } from '../shared/failures.js';
import { type JsonObject, parseJsonObject } from '../shared/json-lines.js';
import { JsonRpc, RpcError } from '../shared/json-rpc.js';
import { mayBeProxied } from './mcp-servers.js';

const HELLO = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'reins', version: '1' } };

/** A silent server has to be named before the whole start times out, and reaching an executor takes part of that time. */
const SHARE_OF_STARTUP = 0.5;

/**
 * Shakes hands with each of the caller's servers, and throws `mcp_failed` for those that do not. The protocol has no
 * word for a server that an agent could not connect. `env` is what the agent would give a server's program.
 */
export async function checkServers(
  { mcpServers, timeouts, ports }: AgentSettings,
  env: Readonly<Record<string, string>>,
  host: AgentHost,
): Promise<void> {
  const ms = Math.floor(timeouts.startup * SHARE_OF_STARTUP);
  const late = AbortSignal.timeout(ms);
  const signal = AbortSignal.any([host.signal, late]);
  const check = async ([name, server]: [string, McpServer]): Promise<[string, string][]> => {
    try {
      if (server.type === 'stdio') await greetProgram({ ...server, env: { ...env, ...server.env } }, host, signal);
      else if (ports === 'shared' && !mayBeProxied(server.url, env)) await greetAddress(server, signal);
      else {
        const route = ports === 'shared' ? 'may reach it through a proxy' : 'reaches it from another machine';
        const message = `The MCP server "${name}" was not checked, as the agent ${route}.`;
        host.emit({ type: 'warning', data: { code: 'mcp_unchecked', message } });
      }
      return [];
    } catch (error) {
      const cause = late.aborted ? `no answer within ${ms} ms (half of timeouts.startup)` : messageOf(error);
      return [[name, cause]];
    }
  };
  checkMcpFaults((await Promise.all(Object.entries(mcpServers).map(check))).flat());
}

/** The program has ended when this resolves, so that the agent's own copy finds its ports and locks free. */
async function greetProgram(server: McpServer & { type: 'stdio' }, host: AgentHost, stop: AbortSignal): Promise<void> {
  const rpc = new JsonRpc((line) => program.write(line), { request() {}, notification() {} });
  const program = await host.spawn({ ...server, onLine: (line) => rpc.receive(parseJsonObject(line) ?? {}) });
  void program.ended.then((error) => rpc.fail(error));
  const giveUp = (): void => rpc.fail(stop.reason);
  stop.addEventListener('abort', giveUp);
  // Node keeps a combined signal, and with it the session, for as long as it has a listener.
  await rpc.request('initialize', HELLO).finally(() => stop.removeEventListener('abort', giveUp));
  await program.close();
}

async function greetAddress({ url, headers }: McpServer & { type: 'http' }, signal: AbortSignal): Promise<void> {
  const send = (method: string, more: Record<string, string>, body?: string): Promise<Response> =>
    // A redirect would take the headers elsewhere, so only the agent follows one.
    fetch(url, { method, headers: { ...headers, ...more }, body, signal, redirect: 'manual' });
  const response = await send(
    'POST',
    { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params: HELLO }),
  ).catch((error: Error) => {
    // The message of a failed fetch is empty of causes, or quotes the address, which may hold a secret.
    throw new Error(`it could not be reached (${(error.cause as { code?: string } | undefined)?.code ?? error.name})`);
  });
  if (!response.ok) {
    await response.body?.cancel();
    if (response.status === 307 || response.status === 308) return;
    throw new Error(`it answered with the HTTP status ${response.status}`);
  }
  const reply = await replyIn(response);
  const session = response.headers.get('mcp-session-id');
  // A server need not let a client end its session.
  if (session) await send('DELETE', { 'mcp-session-id': session }).then((ended) => ended.body?.cancel(), Boolean);
  if (!reply?.result) throw reply?.error ? new RpcError(reply.error) : new Error('its answer is not MCP');
}

async function replyIn(response: Response): Promise<JsonObject | undefined> {
  const isStream = response.headers.get('content-type')?.startsWith('text/event-stream');
  if (!isStream || !response.body) return parseJsonObject(await response.text());
  const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { data } of events) {
    const message = parseJsonObject(data);
    if (message?.id === 1 && !message.method) return message;
  }
  return undefined;
}
