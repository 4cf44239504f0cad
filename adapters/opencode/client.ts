import { type IncomingMessage, request } from 'node:http';
import type { z } from 'zod';
import { messageOf, ReinsError } from '../../machines/contract/index.js';
import { within } from '../process/within.js';
import { parseJsonObject } from '../shared/json-lines.js';
import { type Redact, redactor } from '../shared/redact.js';

/** How long a broken request waits for the exit that would explain it. */
const EXIT_MS = 1000;

/** A server that has begun to listen. `port` leads to it from the host's 127.0.0.1. */
interface Server {
  port: number;
  password: string;
  /** Resolves when its process has ended. */
  ended: Promise<ReinsError>;
  maxFrameBytes: number;
  /** Aborts every request. */
  signal: AbortSignal;
}

/** The server's answer with a status other than success. */
export class Refusal extends ReinsError {
  readonly status: number;

  constructor(what: string, status: number, reason: unknown) {
    const message = `opencode answered ${what} with status ${status}: ${reason ?? 'no reason given'}`;
    super('agent_error', message, { uncertain: status >= 500, retryable: status >= 500 });
    this.status = status;
  }
}

/** For `catch`: turns a 404 into `undefined`. */
export function unlessMissing(error: unknown): undefined {
  if (!(error instanceof Refusal && error.status === 404)) throw error;
}

/** A path below `/api`, as a template whose values stay text. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** The HTTP API of one server. */
export class Client {
  readonly ended: Promise<ReinsError>;
  readonly maxFrameBytes: number;
  /** For all that the server says: a command can find the password, and print it. */
  readonly redact: Redact;
  readonly #server: Server;

  constructor(server: Server) {
    this.ended = server.ended;
    this.maxFrameBytes = server.maxFrameBytes;
    this.#server = server;
    this.redact = redactor([server.password]);
  }

  /** Makes a request, and gives the fields of its answer that `shape` names. */
  async read<T>(shape: z.ZodType<T>, ...args: Parameters<Client['call']>): Promise<T> {
    const [method, path] = args;
    const answer = shape.safeParse(await this.call(...args));
    if (answer.success) return answer.data;
    const cause = `opencode's answer to ${method} ${path} has an unknown shape`;
    throw new ReinsError('protocol', `${cause}. Check that its version is supported.`, { uncertain: true });
  }

  /** Makes a request, and gives its answer if that is JSON. One of more than `maxBytes` is `frame_too_large`. */
  async call(method: string, path: string, body?: object, maxBytes = this.maxFrameBytes): Promise<unknown> {
    try {
      const response = await this.open(method, path, body);
      const text = this.redact(await this.#textOf(response, maxBytes));
      const { statusCode = 0 } = response;
      if (statusCode >= 300) throw new Refusal(`${method} ${path}`, statusCode, parseJsonObject(text)?.message);
      return response.headers['content-type']?.includes('json') ? JSON.parse(text) : undefined;
    } catch (error) {
      throw await this.explain(error);
    }
  }

  /** Sends a request, and resolves at the head of its response. It breaks after `silenceMs` without a byte. */
  open(method: string, path: string, body?: object, silenceMs?: number): Promise<IncomingMessage> {
    const { port, password, signal } = this.#server;
    const headers = body ? { 'content-type': 'application/json' } : {};
    const target = { host: '127.0.0.1', port, method, path: `/api${path}`, auth: `opencode:${password}`, headers };
    return new Promise((resolve, reject) => {
      // The host may have given `fetch` and the global agent a proxy. `false` makes a plain agent for this request.
      const sent = request({ ...target, agent: false, signal, timeout: silenceMs }, resolve);
      sent.on('error', reject).on('timeout', () => sent.destroy(new Error('it fell silent')));
      sent.end(body && JSON.stringify(body));
    });
  }

  /** The error for a failed exchange: the end of the process, if that is what broke it. */
  async explain(error: unknown): Promise<ReinsError> {
    if (error instanceof ReinsError) return error;
    await within(EXIT_MS, this.ended);
    const message = `The connection to opencode broke: ${messageOf(error)}. Open the session again.`;
    return Promise.race([this.ended, new ReinsError('crashed', message, { uncertain: true })]);
  }

  /** The error for an event or an answer that has passed the limit. */
  tooLarge(): ReinsError {
    const cause = `opencode sent a frame of more than ${this.maxFrameBytes} bytes`;
    return new ReinsError('frame_too_large', `${cause}. Raise maxFrameBytes.`, { uncertain: true });
  }

  async #textOf(response: IncomingMessage, maxBytes: number): Promise<string> {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of response) {
      size += chunk.length;
      if (size > maxBytes) throw this.tooLarge();
      chunks.push(chunk);
    }
    return Buffer.concat(chunks).toString();
  }
}
