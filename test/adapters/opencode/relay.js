import { EventEmitter, once } from 'node:events';
import { createServer, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { builtInAdapters, createRuntime } from 'agent-reins';
import { onTestFinished } from 'vitest';
import { runTurn } from '../../support/real-agent.js';

const opencode = builtInAdapters.find(({ kind }) => kind === 'opencode');

/**
 * Starts a session on the real server, with a relay between the two that can spoil the event stream. `replace` gives
 * the relay's own answers, by path.
 */
export async function startRelayed(agent, overrides = {}, replace = {}) {
  const signals = new EventEmitter();
  const streams = new Set();
  const server = {};
  let blocked = false;

  const forward = (options, onResponse) => request(server.url + options.url, { ...options, agent: false }, onResponse);
  const relay = createServer((incoming, outgoing) => {
    const { url, method, headers } = incoming;
    const isStream = url === '/api/event';
    if (isStream && blocked) return outgoing.destroy();
    if (url in replace) return outgoing.setHeader('content-type', 'application/json').end(JSON.stringify(replace[url]));
    const sent = forward({ url, method, headers }, (response) => {
      response.on('error', () => outgoing.destroy()).pipe(outgoing.writeHead(response.statusCode, response.headers));
      if (isStream) streams.add({ response, outgoing });
    });
    incoming.pipe(sent.on('error', () => outgoing.destroy()));
    outgoing.on('close', () => {
      sent.destroy();
      signals.emit(url.split('/').at(-1));
    });
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');

  const spawnBehindRelay = (host) => (spec) => {
    server.password = spec.env.OPENCODE_PASSWORD;
    server.args = spec.args;
    const onLine = (line) => {
      server.url = JSON.parse(line).url;
      spec.onLine(JSON.stringify({ url: `http://127.0.0.1:${relay.address().port}` }));
    };
    return host.spawn({ ...spec, onLine });
  };
  let connection;
  const open = async (settings, host) => {
    connection = await opencode.open(settings, { ...host, spawn: spawnBehindRelay(host) });
    return connection;
  };
  const runtime = await createRuntime({ adapters: [{ ...opencode, kind: 'relayed', open }] });
  onTestFinished(async () => {
    await runtime.close();
    relay.close().closeAllConnections();
  });

  const each = (act) => {
    for (const stream of streams) act(stream);
  };
  const session = await runtime.startSession(agent.options({ ...overrides, agent: 'relayed' }));
  /** Calls the server itself, past the relay. */
  const api = async (method, path, body) => {
    const headers = { 'content-type': 'application/json' };
    const sent = forward({ url: `/api${path}`, method, headers, auth: `opencode:${server.password}` });
    const [response] = await once(sent.end(body && JSON.stringify(body)), 'response');
    return response.statusCode === 204 ? undefined : (await json(response)).data;
  };
  return {
    session,
    runtime,
    server,
    connection,
    api,
    /** Resolves once the server has nothing more to do. */
    idle: () => api('POST', `/experimental/session/${session.status.nativeId}/wait`),
    /** Resolves once the adapter has had the answer to its next request whose path ends in `name`. */
    answered: (name) => once(signals, name),
    /** Drops the stream, and refuses a new one until `mend`. */
    cut() {
      blocked = true;
      each(({ outgoing }) => outgoing.destroy());
      streams.clear();
    },
    mend() {
      blocked = false;
    },
    /** Keeps the stream open, and passes nothing more through it. */
    freeze: () => each(({ response }) => response.unpipe()),
    /** Puts bytes of the test's own into an idle stream. */
    inject: (bytes) => each(({ outgoing }) => outgoing.write(bytes)),
  };
}

/** A promise, and the function that resolves it. */
export function latch() {
  const signals = new EventEmitter();
  return { opened: once(signals, 'open'), open: () => signals.emit('open') };
}

/** Like `runTurn`, for a turn that has been sent. */
export function finish(turn) {
  return runTurn({ send: () => turn });
}
