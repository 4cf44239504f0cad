import { randomUUID } from 'node:crypto';
import { ReinsError } from '../../machines/contract/index.js';
import { PendingCalls } from '../shared/pending-calls.js';
import type { Frame } from './frames.js';

/** Claude Code's reply to one of our requests. */
type ControlReply = Frame<'control_response'>['response'];

/** Requests and replies in both directions, over the stream that also carries the conversation. */
export class ControlChannel {
  readonly #write: (line: string) => Promise<void>;
  readonly #calls = new PendingCalls<ControlReply>();

  constructor(write: (line: string) => Promise<void>) {
    this.#write = write;
  }

  /** Writes one frame. */
  send(frame: object): Promise<void> {
    return this.#write(JSON.stringify(frame));
  }

  /** Sends a request and resolves with its reply, which may be a refusal. */
  exchange(request: { subtype: string; [field: string]: unknown }): Promise<ControlReply> {
    const id = randomUUID();
    return this.#calls.call(id, () => this.send({ type: 'control_request', request_id: id, request }));
  }

  /** Sends a request that has to succeed, and resolves with the payload of its reply. */
  async request(request: { subtype: string; [field: string]: unknown }): Promise<unknown> {
    const reply = await this.exchange(request);
    if (reply.subtype === 'success') return reply.response;
    const message = `Claude Code refused "${request.subtype}": ${reply.error}. Check that it is up to date.`;
    throw new ReinsError('protocol', message, { uncertain: true });
  }

  /** Takes a reply from Claude Code. */
  receive(reply: ControlReply): void {
    this.#calls.resolve(reply.request_id, reply);
  }

  /** Rejects every request that still waits. */
  fail(error: ReinsError): void {
    this.#calls.rejectAll(error);
  }

  /** Answers a request from Claude Code. */
  reply(id: string, response: object): Promise<void> {
    return this.send({ type: 'control_response', response: { subtype: 'success', request_id: id, response } });
  }

  /** Answers a request from Claude Code with an error. */
  refuse(id: string, error: string): Promise<void> {
    return this.send({ type: 'control_response', response: { subtype: 'error', request_id: id, error } });
  }
}
