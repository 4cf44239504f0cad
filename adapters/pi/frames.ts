import { z } from 'zod';
import type { JsonObject } from '../shared/json-lines.js';
import type { Report, ToolCall } from './extension/messages.js';

// Fields that we can do without: absent, null or of a new shape, they read as `undefined` or as zero.
const text = z.string().optional().catch(undefined);
const count = z.number().optional().catch(undefined);
const tokens = z.number().catch(0);

/** The input of a tool call. */
export const ToolInput = z.record(z.string(), z.unknown());
export type ToolInput = z.output<typeof ToolInput>;

/** The replacements in an `edit` call. */
export const Edits = z.array(z.object({ oldText: z.string(), newText: z.string() }));

/** The reply to `get_state`. */
export const State = z.object({
  model: z.object({ provider: z.string(), id: z.string() }),
  thinkingLevel: z.string(),
  sessionId: z.string(),
  sessionFile: text,
  messageCount: z.number(),
});
export type State = z.output<typeof State>;

/** The reply to `prompt`. After `handled`, no run starts and none settles. */
export const Receipt = z.object({ disposition: z.string() });

/** The reply to `clear_queue`. */
export const Queue = z.object({ steering: z.array(z.string()) });

/** The reply to `get_available_models`. */
export const Catalogue = z.object({ models: z.array(z.object({ provider: z.string(), id: z.string(), name: text })) });

/** What our extension says of the session's MCP servers. */
export const ServerFaults = z.record(z.string(), z.string());

/** A call that our extension holds. */
export const HeldCall = z.object({
  toolCallId: z.string(),
  tool: z.string(),
  input: ToolInput,
  builtIn: z.boolean(),
}) satisfies z.ZodType<ToolCall>;

/** What our extension says of a model. */
export const ModelReport = z.union([
  z.object({
    route: z.object({
      baseUrl: z.string(),
      credential: z.enum(['caller', 'oauth', 'other']),
      foreignHeaders: z.array(z.string()),
      redefined: z.boolean(),
    }),
    takesImages: z.boolean(),
    leafId: z.string().nullish(),
  }),
  z.object({ refused: z.enum(['model', 'auth', 'protocol']), reason: z.string() }),
]) satisfies z.ZodType<Report>;

const Spent = z.object({
  input: tokens,
  output: tokens,
  cacheRead: tokens,
  cacheWrite: tokens,
  cost: z.object({ total: tokens }).catch({ total: 0 }),
});

/** What one model call used. */
export type Spent = z.output<typeof Spent>;

const spent = Spent.optional().catch(undefined);
const blocks = z.array(z.object({ type: z.string(), text })).catch([]);
const ToolResult = z
  .object({
    content: blocks,
    details: z.object({ patch: text }).catch({}),
    structuredContent: z.object({ structuredContent: z.unknown() }).optional().catch(undefined),
  })
  .catch({ content: [], details: {} });
const tool = { toolCallId: z.string(), toolName: z.string(), parentToolCallId: text };

const FrameSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('response'), id: text, success: z.boolean(), error: text, data: z.unknown().optional() }),
  z.object({
    type: z.literal('extension_ui_request'),
    id: z.string(),
    method: text,
    title: text,
    message: text,
    options: z.array(z.string()).catch([]),
    placeholder: text,
    prefill: text,
    timeout: count,
    notifyType: text,
    statusKey: text,
    statusText: text,
  }),
  z.object({ type: z.literal('extension_error'), extensionPath: text, error: text }),
  z.object({ type: z.literal('message_start'), message: z.object({ role: z.string() }) }),
  z.object({
    type: z.literal('message_update'),
    assistantMessageEvent: z.object({ type: z.string(), contentIndex: count, delta: text, id: text, toolName: text }),
  }),
  z.object({
    type: z.literal('message_end'),
    message: z.object({
      role: z.string(),
      content: blocks,
      usage: spent,
      stopReason: text,
      rawStopReason: text,
      errorMessage: text,
      provider: text,
      model: text,
      responseModel: text,
    }),
  }),
  z.object({ type: z.literal('tool_execution_start'), ...tool, args: ToolInput.catch({}) }),
  z.object({ type: z.literal('tool_execution_update'), ...tool, partialResult: ToolResult }),
  z.object({ type: z.literal('tool_execution_end'), ...tool, result: ToolResult, isError: z.boolean() }),
  z.object({
    type: z.literal('auto_retry_start'),
    attempt: z.number(),
    maxAttempts: count,
    delayMs: count,
    errorMessage: z.string(),
  }),
  z.object({ type: z.literal('compaction_start') }),
  z.object({
    type: z.literal('compaction_end'),
    reason: text,
    errorMessage: text,
    result: z.object({ tokensBefore: count, estimatedTokensAfter: count, usage: spent }).nullish(),
  }),
  z.object({ type: z.literal('agent_settled'), aborted: z.boolean().optional().catch(false) }),
  // These mark Pi's own steps, and repeat the messages that came in them or wait for the next.
  z.object({ type: z.enum(['agent_start', 'agent_end', 'turn_start', 'turn_end', 'queue_update']) }),
]);

type AnyFrame = z.output<typeof FrameSchema>;

/** A frame that we know, or those of one type. */
export type Frame<Type extends AnyFrame['type'] = AnyFrame['type']> = Extract<AnyFrame, { type: Type }>;

/** Reads the fields that we use. A frame of an unknown type or shape gives `undefined`. */
export function parseFrame(raw: JsonObject): Frame | undefined {
  return FrameSchema.safeParse(raw).data;
}
