import type { IncomingHttpHeaders } from 'node:http';
import { text as joined } from 'node:stream/consumers';
import { z } from 'zod';
import type { ScriptedError, ScriptedErrorKind, ScriptedToolCall } from './script.js';
import { checkStrictSchema } from './strict-mode.js';
import type { Decoded, JsonResponse, Message, Part, WireProtocol } from './wire-protocol.js';
import { event } from './wire-protocol.js';

/**
 * The OpenAI Responses API. A tool in a namespace is named `namespace.tool`, and a call whose input is a string goes
 * to a tool that takes free text. The API has no mark for a tool's failure, so no result is `isError`.
 */
export const openaiResponses: WireProtocol = {
  serves: (path) => path.endsWith('/responses'),
  decode,
  encodeStream,
  encodeWhole,
  encodeError,
};

const Text = z
  .union([z.string(), z.array(z.object({ text: z.string().optional() }))])
  .transform((content) =>
    typeof content === 'string' ? content : content.flatMap(({ text }) => text ?? []).join('\n'),
  );
const Tool = z.object({
  type: z.string(),
  name: z.string().optional(),
  tools: z.array(z.object({ name: z.string() })).optional(),
});
const Item = z.object({
  type: z.string().default('message'),
  role: z.string().optional(),
  content: Text.nullish(),
  call_id: z.string().nullish(),
  output: Text.optional(),
  tools: z.array(Tool).default([]),
});
const Body = z.object({
  model: z.string(),
  stream: z.boolean().default(false),
  instructions: z.string().nullish(),
  text: z
    .object({ format: z.object({ strict: z.boolean().nullish(), schema: z.unknown().optional() }).nullish() })
    .nullish(),
  tools: z.array(Tool).default([]),
  input: z.preprocess(
    (input) => (typeof input === 'string' ? [{ role: 'user', content: input }] : input),
    z.array(Item),
  ),
});

function decode(body: unknown, headers: IncomingHttpHeaders): Decoded {
  const { model, stream, instructions, tools, input, text } = Body.parse(body);
  if (text?.format?.strict) checkStrictSchema(text.format.schema);
  const latest = input.slice(
    input.findLastIndex(({ role, type }) => role === 'assistant' || type.endsWith('_call')) + 1,
  );
  const system = input.filter(({ role }) => role === 'developer' || role === 'system').map(({ content }) => content);
  const request: Decoded['request'] = {
    model,
    system: [instructions, ...system].filter(Boolean).join('\n'),
    messages: input.flatMap(({ role, content }) =>
      role === 'user' || role === 'assistant' ? [{ role, text: content ?? '' }] : [],
    ),
    tools: [...tools, ...input.flatMap((item) => item.tools)].flatMap(namesOf),
    toolResults: latest.flatMap(({ call_id: toolCallId, output = '' }) =>
      toolCallId ? [{ toolCallId, text: output, isError: false }] : [],
    ),
    credential: headers.authorization?.replace(/^Bearer /, ''),
    body,
  };
  return { request, stream, probe: false };
}

/** A tool that the service itself runs has only a type. */
function namesOf({ type, name = type, tools }: z.output<typeof Tool>): string[] {
  return tools ? tools.map((tool) => `${name}.${tool.name}`) : [name];
}

const DELTAS = { text: 'response.output_text.delta', thinking: 'response.reasoning_summary_text.delta' };

async function* encodeStream(message: Message): AsyncIterable<string> {
  const output: object[] = [];
  yield event('response.created', { response: { id: message.id, status: 'in_progress' } });
  for (const [index, part] of message.parts.entries()) {
    const id = `${message.id}_${index}`;
    const place = { item_id: id, output_index: index, content_index: 0, summary_index: 0 };
    let text = '';
    yield event('response.output_item.added', { output_index: index, item: item(id, part) });
    if (part.type !== 'toolCall') {
      for await (const delta of part.pieces) {
        text += delta;
        yield event(DELTAS[part.type], { ...place, delta });
      }
    }
    if (!message.finished && part === message.parts.at(-1)) return;
    output.push(item(id, part, text));
    yield event('response.output_item.done', { output_index: index, item: output.at(-1) });
  }
  const ending = message.stop ? 'response.incomplete' : 'response.completed';
  if (message.finished) yield event(ending, { response: envelope(message, output) });
}

async function encodeWhole(message: Message): Promise<unknown> {
  const output: object[] = [];
  for (const [index, part] of message.parts.entries()) {
    output.push(item(`${message.id}_${index}`, part, part.type === 'toolCall' ? '' : await joined(part.pieces)));
  }
  return envelope(message, output);
}

/** Without `text`, the item as it is before its first delta. */
function item(id: string, part: Part, text?: string): object {
  if (part.type === 'toolCall') return { id, ...callItem(part.call) };
  const content = (type: string): object[] => (text === undefined ? [] : [{ type, text }]);
  return part.type === 'text'
    ? { id, type: 'message', role: 'assistant', content: content('output_text') }
    : { id, type: 'reasoning', summary: content('summary_text') };
}

function callItem({ id, name, input }: Required<ScriptedToolCall>): object {
  const dot = name.lastIndexOf('.');
  const call = { call_id: id, name: name.slice(dot + 1), ...(dot > 0 && { namespace: name.slice(0, dot) }) };
  return typeof input === 'string'
    ? { type: 'custom_tool_call', ...call, input }
    : { type: 'function_call', ...call, arguments: JSON.stringify(input) };
}

const INCOMPLETE_REASONS = { output_limit: 'max_output_tokens', refusal: 'content_filter' };

function envelope({ id, model, usage, stop }: Message, output: object[]): object {
  return {
    id,
    object: 'response',
    status: stop ? 'incomplete' : 'completed',
    ...(stop && { incomplete_details: { reason: INCOMPLETE_REASONS[stop] } }),
    model,
    output,
    usage: {
      input_tokens: usage.inputTokens,
      input_tokens_details: { cached_tokens: usage.cachedInputTokens },
      output_tokens: usage.outputTokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: usage.inputTokens + usage.outputTokens,
    },
  };
}

const ERRORS: Record<ScriptedErrorKind, [status: number, type: string, code: string | null, message: string]> = {
  auth: [401, 'invalid_request_error', 'invalid_api_key', 'Incorrect API key provided'],
  rate_limit: [429, 'requests', 'rate_limit_exceeded', 'Too many requests'],
  usage_limit: [429, 'usage_limit_reached', null, 'The usage limit is reached'],
  overloaded: [503, 'server_error', 'server_is_overloaded', 'Overloaded'],
  no_credit: [429, 'insufficient_quota', 'insufficient_quota', 'You exceeded your current quota'],
  spend_cap: [429, 'insufficient_quota', 'project_spend_limit_exceeded', 'The project has reached its spend limit'],
  policy: [400, 'invalid_request_error', 'invalid_prompt', 'Your prompt was flagged as violating our usage policy'],
  too_large: [413, 'invalid_request_error', null, 'The request is too large'],
  unknown_model: [404, 'invalid_request_error', 'model_not_found', 'The model does not exist'],
  prompt_too_long: [400, 'invalid_request_error', 'context_length_exceeded', 'The input exceeds the context window'],
  invalid_request: [400, 'invalid_request_error', null, 'Invalid request'],
  server: [500, 'server_error', null, 'Internal server error'],
};

function encodeError(error: ScriptedError): JsonResponse {
  const [status, type, code, message] = ERRORS[error.kind];
  return {
    status: error.status ?? status,
    headers: { ...limitHeaders(error), ...error.headers },
    body: { error: { type, code, message: error.message ?? message } },
  };
}

function limitHeaders({ kind, resetsAt }: ScriptedError): Record<string, string> {
  if (resetsAt === undefined) return {};
  if (kind !== 'usage_limit') return { 'retry-after': `${Math.max(0, Math.ceil((resetsAt - Date.now()) / 1000))}` };
  return {
    'x-codex-primary-used-percent': '100',
    'x-codex-primary-window-minutes': '300',
    'x-codex-primary-reset-at': `${Math.ceil(resetsAt / 1000)}`,
  };
}
