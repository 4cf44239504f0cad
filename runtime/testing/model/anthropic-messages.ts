import type { IncomingHttpHeaders } from 'node:http';
import { text as joined } from 'node:stream/consumers';
import { z } from 'zod';
import type { ScriptedError, ScriptedErrorKind } from './script.js';
import type { Decoded, JsonResponse, Message, Part, WireProtocol } from './wire-protocol.js';
import { event } from './wire-protocol.js';

/** The Anthropic Messages API. */
export const anthropicMessages: WireProtocol = {
  serves: (path) => path === '/v1/messages',
  decode,
  encodeStream,
  encodeWhole,
  encodeError,
};

const TextBlocks = z.union([z.string(), z.array(z.object({ text: z.string().optional() }))]);
const Block = z.object({
  text: z.string().optional(),
  tool_use_id: z.string().optional(),
  content: TextBlocks.optional(),
  is_error: z.boolean().optional(),
});
const Body = z.object({
  model: z.string(),
  stream: z.boolean().default(false),
  max_tokens: z.number().optional(),
  system: TextBlocks.default(''),
  tools: z.array(z.object({ name: z.string() })).default([]),
  messages: z.array(
    z.object({
      role: z.enum(['user', 'assistant', 'system']),
      content: z.union([z.string().transform((text): z.output<typeof Block>[] => [{ text }]), z.array(Block)]),
    }),
  ),
});

function decode(body: unknown, headers: IncomingHttpHeaders): Decoded {
  const { model, stream, max_tokens, system, tools, messages } = Body.parse(body);
  const latest = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const laterSystem = messages.filter(({ role }) => role === 'system').map(({ content }) => content);
  const request = {
    model,
    system: [system, ...laterSystem].map(textOf).join('\n'),
    messages: messages.flatMap(({ role, content }) => (role === 'system' ? [] : [{ role, text: textOf(content) }])),
    tools: tools.map(({ name }) => name),
    toolResults: latest
      .flatMap(({ content }) => content)
      .flatMap(({ tool_use_id: toolCallId, content = '', is_error: isError = false }) =>
        toolCallId ? [{ toolCallId, text: textOf(content), isError }] : [],
      ),
    credential: headers['x-api-key']?.toString() ?? headers.authorization?.replace(/^Bearer /, ''),
    body,
  };
  return { request, stream, probe: max_tokens === 1 };
}

function textOf(content: z.output<typeof TextBlocks>): string {
  return typeof content === 'string' ? content : content.flatMap(({ text }) => text ?? []).join('\n');
}

const SIGNATURE = 'scripted';

async function* encodeStream(message: Message): AsyncIterable<string> {
  const { usage, stop_reason, ...start } = envelope(message);
  yield event('message_start', { message: { ...start, content: [], usage: { ...usage, output_tokens: 0 } } });
  for (const [index, part] of message.parts.entries()) {
    const empty = part.type === 'toolCall' ? { ...block(part, ''), input: {} } : block(part, '');
    yield event('content_block_start', { index, content_block: empty });
    for await (const delta of deltas(part)) yield event('content_block_delta', { index, delta });
    if (message.finished || part !== message.parts.at(-1)) yield event('content_block_stop', { index });
  }
  if (!message.finished) return;
  yield event('message_delta', { delta: { stop_reason, stop_sequence: null }, usage });
  yield event('message_stop', {});
}

async function* deltas(part: Part): AsyncIterable<object> {
  if (part.type === 'toolCall') {
    yield { type: 'input_json_delta', partial_json: JSON.stringify(part.call.input) };
    return;
  }
  for await (const piece of part.pieces) yield { type: `${part.type}_delta`, [part.type]: piece };
  if (part.type === 'thinking') yield { type: 'signature_delta', signature: SIGNATURE };
}

async function encodeWhole(message: Message): Promise<unknown> {
  const content: object[] = [];
  for (const part of message.parts)
    content.push(block(part, part.type === 'toolCall' ? '' : await joined(part.pieces)));
  return { ...envelope(message), content };
}

function block(part: Part, text: string): object {
  if (part.type === 'toolCall') return { type: 'tool_use', ...part.call };
  return part.type === 'text' ? { type: 'text', text } : { type: 'thinking', thinking: text, signature: SIGNATURE };
}

const STOP_REASONS = { output_limit: 'max_tokens', refusal: 'refusal' };

function envelope({ id, model, parts, usage, stop }: Message): Record<string, unknown> & { usage: object } {
  const ownReason = parts.some(({ type }) => type === 'toolCall') ? 'tool_use' : 'end_turn';
  return {
    id,
    type: 'message',
    role: 'assistant',
    model,
    stop_reason: stop ? STOP_REASONS[stop] : ownReason,
    usage: {
      input_tokens: usage.inputTokens - usage.cachedInputTokens,
      cache_read_input_tokens: usage.cachedInputTokens,
      cache_creation_input_tokens: 0,
      output_tokens: usage.outputTokens,
    },
  };
}

/** Clients tell some of these apart by their words alone. */
const ERRORS: Record<ScriptedErrorKind, [status: number, type: string, message: string]> = {
  auth: [401, 'authentication_error', 'invalid x-api-key'],
  rate_limit: [429, 'rate_limit_error', 'Too many requests'],
  usage_limit: [429, 'rate_limit_error', 'The usage limit is reached'],
  overloaded: [529, 'overloaded_error', 'Overloaded'],
  no_credit: [400, 'invalid_request_error', 'Your credit balance is too low to access the Anthropic API.'],
  spend_cap: [400, 'invalid_request_error', 'You have reached your specified API usage limits.'],
  policy: [400, 'invalid_request_error', 'Output blocked by content filtering policy'],
  too_large: [413, 'request_too_large', 'Request exceeds the maximum allowed number of bytes.'],
  unknown_model: [404, 'not_found_error', 'model: not found'],
  prompt_too_long: [400, 'invalid_request_error', 'prompt is too long: 2000000 tokens > 1000000 maximum'],
  invalid_request: [400, 'invalid_request_error', 'Invalid request'],
  server: [500, 'api_error', 'Internal server error'],
};

function encodeError(error: ScriptedError): JsonResponse {
  const [status, type, message] = ERRORS[error.kind];
  return {
    status: error.status ?? status,
    headers: { ...limitHeaders(error), ...error.headers },
    body: { type: 'error', error: { type, message: error.message ?? message } },
  };
}

function limitHeaders({ kind, resetsAt }: ScriptedError): Record<string, string> {
  if (kind === 'usage_limit') {
    return {
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
      ...(resetsAt !== undefined && { 'anthropic-ratelimit-unified-reset': `${Math.ceil(resetsAt / 1000)}` }),
    };
  }
  return resetsAt === undefined ? {} : { 'retry-after': `${Math.max(0, Math.ceil((resetsAt - Date.now()) / 1000))}` };
}
