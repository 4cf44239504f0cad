import type { IncomingHttpHeaders } from 'node:http';
import { z } from 'zod';
import type { ModelToolResult, ScriptedError, ScriptedErrorKind } from './script.js';
import type { Decoded, JsonResponse, Message, WireProtocol } from './wire-protocol.js';

const PATH = /^\/v1\w*\/models\/(.+):(streamGenerateContent|generateContent)$/;

/** The Gemini API. Gemini CLI streams every step, so a request that does not stream is one of its side requests. */
export const geminiContent: WireProtocol = {
  serves: (path) => PATH.test(path),
  decode,
  encodeStream,
  encodeWhole,
  encodeError,
};

const FunctionResponse = z.object({
  id: z.string().default(''),
  response: z.object({ output: z.string().optional(), error: z.string().optional() }),
});
const Parts = z.array(z.object({ text: z.string().optional(), functionResponse: FunctionResponse.optional() }));
const Schema = z.object({
  properties: z.record(z.string(), z.object({ type: z.string(), enum: z.array(z.unknown()).optional() })),
});
const Body = z.object({
  contents: z.array(z.object({ role: z.enum(['user', 'model']).default('user'), parts: Parts })),
  systemInstruction: z.object({ parts: Parts }).optional(),
  tools: z.array(z.object({ functionDeclarations: z.array(z.object({ name: z.string() })).default([]) })).default([]),
  generationConfig: z.object({ responseJsonSchema: Schema.optional() }).optional(),
});

function decode(body: unknown, headers: IncomingHttpHeaders, path: string): Decoded {
  const { contents, systemInstruction, tools, generationConfig } = Body.parse(body);
  const [, model = '', method] = PATH.exec(path) ?? [];
  const latest = contents.slice(contents.findLastIndex(({ role }) => role === 'model') + 1);
  const request = {
    model,
    system: textOf(systemInstruction?.parts ?? []),
    messages: contents.map(({ role, parts }) => ({
      role: role === 'model' ? ('assistant' as const) : role,
      text: textOf(parts),
    })),
    tools: tools.flatMap(({ functionDeclarations }) => functionDeclarations.map(({ name }) => name)),
    toolResults: latest.flatMap(({ parts }) => parts.flatMap(({ functionResponse }) => resultOf(functionResponse))),
    credential: headers['x-goog-api-key']?.toString() ?? headers.authorization?.replace(/^Bearer /, ''),
    body,
  };
  const stream = method === 'streamGenerateContent';
  const schema = generationConfig?.responseJsonSchema;
  return { request, stream, probe: !stream, probeReply: schema && plainestAnswer(schema) };
}

function textOf(parts: z.output<typeof Parts>): string {
  return parts.flatMap(({ text }) => text ?? []).join('\n');
}

function resultOf(given: z.output<typeof FunctionResponse> | undefined): ModelToolResult[] {
  if (!given) return [];
  const { output = '', error } = given.response;
  return [{ toolCallId: given.id, text: error ?? output, isError: error !== undefined }];
}

/** Routing and loop checks retry until they get JSON that fits. */
function plainestAnswer({ properties }: z.output<typeof Schema>): string {
  const plainest: Record<string, unknown> = { integer: 1, number: 0, boolean: false, array: [], object: {} };
  const entries = Object.entries(properties).map(([name, field]) => [
    name,
    field.enum?.[0] ?? plainest[field.type.toLowerCase()] ?? 'ok',
  ]);
  return JSON.stringify(Object.fromEntries(entries));
}

async function* encodeStream(message: Message): AsyncIterable<string> {
  for await (const part of partsOf(message))
    yield event({ candidates: [{ content: { role: 'model', parts: [part] } }] });
  if (message.finished) yield event(ending(message, []));
}

/** Google's client takes a raw Unicode line separator for the end of an event. */
function event(response: object): string {
  const json = JSON.stringify(response).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
  return `data: ${json}\n\n`;
}

async function encodeWhole(message: Message): Promise<unknown> {
  const parts: object[] = [];
  for await (const part of partsOf(message)) parts.push(part);
  return ending(message, parts);
}

async function* partsOf({ parts }: Message): AsyncIterable<object> {
  for (const part of parts) {
    if (part.type === 'toolCall')
      yield { functionCall: { id: part.call.id, name: part.call.name, args: part.call.input } };
    else for await (const text of part.pieces) yield { text, ...(part.type === 'thinking' && { thought: true }) };
  }
}

const FINISH_REASONS = { output_limit: 'MAX_TOKENS', refusal: 'SAFETY' };

function ending({ id, model, usage, stop }: Message, parts: object[]): object {
  return {
    responseId: id,
    modelVersion: model,
    candidates: [{ content: { role: 'model', parts }, finishReason: stop ? FINISH_REASONS[stop] : 'STOP' }],
    usageMetadata: {
      promptTokenCount: usage.inputTokens,
      cachedContentTokenCount: usage.cachedInputTokens,
      candidatesTokenCount: usage.outputTokens,
      totalTokenCount: usage.inputTokens + usage.outputTokens,
    },
  };
}

/** Clients tell some of these apart by their words alone. */
const ERRORS: Record<ScriptedErrorKind, [code: number, status: string, message: string]> = {
  auth: [400, 'INVALID_ARGUMENT', 'API key not valid. Please pass a valid API key.'],
  rate_limit: [429, 'RESOURCE_EXHAUSTED', 'Resource has been exhausted.'],
  usage_limit: [429, 'RESOURCE_EXHAUSTED', 'You exceeded your current quota.'],
  overloaded: [503, 'UNAVAILABLE', 'The model is overloaded. Please try again later.'],
  no_credit: [429, 'RESOURCE_EXHAUSTED', 'Your prepayment credits are depleted.'],
  spend_cap: [429, 'RESOURCE_EXHAUSTED', 'Your project has exceeded its monthly spending cap.'],
  policy: [400, 'INVALID_ARGUMENT', 'The request was blocked: PROHIBITED_CONTENT.'],
  too_large: [400, 'INVALID_ARGUMENT', 'Request payload size exceeds the limit: 20971520 bytes.'],
  unknown_model: [404, 'NOT_FOUND', 'models/unknown is not found for API version v1beta.'],
  prompt_too_long: [400, 'INVALID_ARGUMENT', 'The input token count (2000000) exceeds the maximum allowed (1048576).'],
  invalid_request: [400, 'INVALID_ARGUMENT', 'Invalid request'],
  server: [500, 'INTERNAL', 'An internal error has occurred.'],
};

function encodeError(error: ScriptedError): JsonResponse {
  const [usual, status, message] = ERRORS[error.kind];
  const code = error.status ?? usual;
  const body = { error: { code, status, message: error.message ?? message, details: detailsOf(error) } };
  return { status: code, headers: error.headers, body };
}

function detailsOf({ kind, resetsAt }: ScriptedError): object[] {
  const type = 'type.googleapis.com/google.rpc';
  if (kind === 'usage_limit')
    return [{ '@type': `${type}.QuotaFailure`, violations: [{ quotaId: 'GenerateRequestsPerDayPerProjectPerModel' }] }];
  if (resetsAt === undefined) return [];
  return [{ '@type': `${type}.RetryInfo`, retryDelay: `${Math.max(0, resetsAt - Date.now()) / 1000}s` }];
}
