import { EventEmitter, once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { createSecureContext, type SecureContext } from 'node:tls';
import { anthropicMessages } from './anthropic-messages.js';
import { authorityCertificate, certify } from './authority.js';
import { geminiContent } from './gemini-content.js';
import { openaiResponses } from './openai-responses.js';
import { createRefusingProxy } from './refusing-proxy.js';
import type { ModelRequest, Script, ScriptedReply } from './script.js';
import { sendJson, sendReply } from './send-reply.js';
import type { Decoded, WireProtocol } from './wire-protocol.js';

const PROTOCOLS: readonly WireProtocol[] = [anthropicMessages, openaiResponses, geminiContent];

/** How a scripted model behaves beside its script. */
export interface ScriptedModelOptions {
  /** Model names that do not exist. A request for one is refused and uses no reply. */
  unknownModels?: readonly string[];
  /** Default: a free one. A stored session keeps its model's address, so a test that restarts both needs the same port. */
  port?: number;
}

/** A model service on loopback that follows a script. */
export interface ScriptedModel {
  /** The base URL. It is also an HTTP proxy that forwards nothing. */
  readonly url: string;
  /** Every request for a model step so far. */
  readonly requests: readonly ModelRequest[];
  /** Why requests went without a reply: the script ran out or threw. The agent is told the same. */
  readonly failures: readonly string[];
  /** What the proxy refused, such as `CONNECT example.com:443`. */
  readonly outsideAttempts: readonly string[];
  /** Adds replies to the end of a list. If the script is a function, they are used before it is asked. */
  add(...replies: ScriptedReply[]): void;
  /**
   * Has the proxy answer HTTPS requests for these hosts itself: a model call from the script, a path that ends in a key
   * of `routes` with that JSON, and the rest with 404. Returns the certificate that a client must trust. Needs `openssl`.
   */
  answerFor(hosts: readonly string[], routes?: Readonly<Record<string, unknown>>): string;
  /** Resolves with the first request that arrives after this call. */
  nextRequest(): Promise<ModelRequest>;
  /** Stops the server and drops its connections. */
  close(): Promise<void>;
}

/** Starts a scripted model on 127.0.0.1. */
export async function startScriptedModel(
  script: Script = [],
  { unknownModels = [], port = 0 }: ScriptedModelOptions = {},
): Promise<ScriptedModel> {
  const queue = typeof script === 'function' ? [] : [...script];
  const requests: ModelRequest[] = [];
  const failures: string[] = [];
  const outsideAttempts: string[] = [];
  const answered = new Map<string, SecureContext>();
  const routes = new Map<string, unknown>();
  const arrivals = new EventEmitter();

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path = ''] = (incoming.url ?? '').split('?');
    const route = [...routes].find(([end]) => path.endsWith(end));
    if (route) return sendJson(response, { status: 200, body: route[1] });
    const protocol = PROTOCOLS.find((candidate) => candidate.serves(path));
    if (!protocol) return sendJson(response, { status: 404, body: { error: `The scripted model has no ${path}.` } });
    // A client that tries a WebSocket first takes this status as the sign to use plain HTTP.
    if (incoming.headers.upgrade === 'websocket')
      return sendJson(response, { status: 426, body: { error: 'Use POST.' } });
    try {
      const decoded = protocol.decode(await json(incoming), incoming.headers, path);
      await sendReply(response, protocol, decoded, await choose(decoded, incoming.headers.host));
    } catch (error) {
      if (response.destroyed) return;
      const message = `The scripted model could not reply: ${error instanceof Error ? error.message : error}`;
      failures.push(message);
      // Agents neither retry a bad request nor take it for a missing model.
      if (response.headersSent) response.destroy();
      else sendJson(response, protocol.encodeError({ kind: 'invalid_request', message }));
    }
  }

  async function choose(decoded: Decoded, host = ''): Promise<ScriptedReply> {
    const { probe, probeReply = 'ok' } = decoded;
    const request = { ...decoded.request, host };
    if (!probe) {
      requests.push(request);
      arrivals.emit('request', request);
    }
    if (unknownModels.includes(request.model)) return { error: { kind: 'unknown_model' } };
    const reply = probe
      ? probeReply
      : (queue.shift() ?? (typeof script === 'function' ? await script(request) : undefined));
    if (reply === undefined) throw new Error(`its script has no reply for request ${requests.length}. Add one.`);
    return reply;
  }

  const server = createRefusingProxy(serve, answered, (attempt) => outsideAttempts.push(attempt));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    failures,
    outsideAttempts,
    add: (...replies) => void queue.push(...replies),
    answerFor(hosts, more = {}) {
      for (const host of hosts) answered.set(`${host}:443`, createSecureContext(certify(host)));
      for (const [end, body] of Object.entries(more)) routes.set(end, body);
      return authorityCertificate();
    },
    nextRequest: async () => (await once(arrivals, 'request'))[0],
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
