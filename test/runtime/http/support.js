import { createHandler, watchMachines } from 'agent-reins/http';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { scripted } from '../../support/scripted.js';

export const TOKEN = 'a-made-up-token-for-tests';

/** A hook under which a token is the name of its owner. */
export const byName = (owner) => ({ owner });

/** The API of a runtime with a scripted agent, called without a socket. `as(token)` gives another client. */
export async function served(script = () => 'Done.', { http = {}, ...options } = {}) {
  const machines = watchMachines();
  const host = await scripted(script, { inspect: machines.inspect, ...options });
  const token = http.authorize ? undefined : TOKEN;
  const handler = createHandler(host.runtime, { token, roots: [host.cwd], machines, ...http });
  const as = (name) => clientOf((url, init) => handler.fetch(new Request(url, init)), 'http://localhost', name);
  return { ...host, handler, as, api: as(TOKEN) };
}

/** A client. Each call gives `{ status, body, headers }`. */
export function clientOf(fetch, origin, token = TOKEN) {
  const send = (method, path, body, headers) =>
    fetch(`${origin}/api${path}`, {
      method,
      headers: { authorization: `Bearer ${token}`, ...headers },
      body: typeof body === 'object' ? JSON.stringify(body) : body,
    });
  const call = async (...args) => {
    const response = await send(...args);
    const text = await response.text();
    return { status: response.status, headers: response.headers, body: text ? JSON.parse(text) : undefined };
  };
  const api = {
    fetch,
    origin,
    send,
    call,
    get: (path, headers) => call('GET', path, undefined, headers),
    post: (path, body) => call('POST', path, body),
    attach: async (path, headers) => framesOf(await send('GET', path, undefined, headers)),
    start: async (options) => succeeded(await api.post('/sessions', { agent: 'scripted', ...options })),
    /** Sends a prompt. Gives the turn's `path`, and `until(type)` for its first event of a type. */
    async prompt(id, prompt = 'Go', options = {}) {
      const { turnId } = succeeded(await api.post(`/sessions/${id}/turns`, { prompt, ...options }));
      return api.turn(id, turnId);
    },
    turn(id, turnId) {
      const path = `/sessions/${id}/turns/${turnId}`;
      const until = async (type) => {
        const stream = await api.attach(`${path}/events`);
        const frames = await stream.until(type);
        await stream.leave();
        return frames.at(-1).data;
      };
      return { turnId, path, until };
    },
  };
  return api;
}

function succeeded({ status, body }) {
  if (status >= 300) throw new Error(`${status}: ${body.error.message}`);
  return body;
}

function framesOf(response) {
  const reader = response.body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())
    .getReader();
  const next = async () => {
    const { value } = await reader.read();
    return value && { ...value, data: JSON.parse(value.data) };
  };
  return {
    next,
    leave: () => reader.cancel(),
    /** The frames up to and with the first of a name or a type. */
    async until(type) {
      const frames = [];
      for (let frame = await next(); frame; frame = await next()) {
        frames.push(frame);
        if ((frame.event ?? frame.data.type) === type) return frames;
      }
      throw new Error(`The stream ended without ${type}: ${JSON.stringify(frames.at(-1))}`);
    },
  };
}

/** What `toMatchObject` expects of a failure. */
export const refused = (status, code, words = '') => ({
  status,
  body: { error: { code, message: { asymmetricMatch: (message) => message.includes(words) } } },
});

/** A step that streams a piece of one message. */
export const piece = (text) => ({ emit: { type: 'message.delta', data: { messageId: 'm', text } } });
