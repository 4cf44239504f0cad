import type { IncomingHttpHeaders } from 'node:http';
import type { ModelRequest, ScriptedError, ScriptedMessage, ScriptedToolCall, ScriptedUsage } from './script.js';

/** One part of a message. Its pieces come at the pace that the script sets. */
export type Part =
  { type: 'thinking' | 'text'; pieces: AsyncIterable<string> } | { type: 'toolCall'; call: Required<ScriptedToolCall> };

/** A scripted message with its defaults filled in, ready to encode. */
export interface Message {
  id: string;
  model: string;
  parts: Part[];
  usage: ScriptedUsage;
  stop?: ScriptedMessage['stop'];
  /** False if a stream must stop inside the last part. */
  finished: boolean;
}

/** A complete answer with a JSON body. */
export interface JsonResponse {
  status: number;
  headers?: Record<string, string>;
  body: unknown;
}

/** A request as a protocol reads it. */
export interface Decoded {
  request: Omit<ModelRequest, 'host'>;
  stream: boolean;
  /** The agent only checks that the model exists, or asks on the side. Such a request is not recorded and uses no reply. */
  probe: boolean;
  /** The answer to a probe, where not any text will do. */
  probeReply?: string;
}

/** One vendor's way of asking for a model step. */
export interface WireProtocol {
  serves(path: string): boolean;
  /** Throws if the body is not of this protocol. */
  decode(body: unknown, headers: IncomingHttpHeaders, path: string): Decoded;
  /** Yields the text of server-sent events. */
  encodeStream(message: Message): AsyncIterable<string>;
  encodeWhole(message: Message): Promise<unknown>;
  encodeError(error: ScriptedError): JsonResponse;
}

/** A server-sent event whose name is also the `type` in its data. */
export function event(type: string, fields: object): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
}
