import { z } from 'zod';

/** A field that may be absent, null or of a shape that we do not know. */
function lenient<T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> {
  return schema.optional().catch(undefined);
}

const text = lenient(z.string());
const count = lenient(z.number());

/** The reply to `initialize`. */
export const Handshake = z.object({
  protocolVersion: z.number(),
  agentInfo: lenient(z.object({ version: text })),
  agentCapabilities: lenient(
    z.object({
      loadSession: lenient(z.boolean()),
      promptCapabilities: lenient(z.object({ image: lenient(z.boolean()) })),
      mcpCapabilities: lenient(z.object({ http: lenient(z.boolean()) })),
      sessionCapabilities: lenient(z.object({ resume: lenient(z.object({})), fork: lenient(z.object({})) })),
    }),
  ),
});
export type Handshake = z.output<typeof Handshake>;

const Choice = z.object({ value: z.string(), name: text });
const ChoiceOrGroup = z.union([Choice, z.object({ options: z.array(Choice) }).transform(({ options }) => options)]);

const ConfigOption = z.object({
  id: z.string(),
  category: text,
  currentValue: text,
  options: lenient(z.array(ChoiceOrGroup).transform((choices) => choices.flat())),
});

/** One of a session's settings. Choices that come in groups are taken out of them. */
export type ConfigOption = z.output<typeof ConfigOption>;

/** The reply to a call that opens a session. Only a new one or a fork has an id. */
export const OpenedSession = z
  .object({
    sessionId: text,
    models: lenient(
      z.object({
        currentModelId: z.string(),
        availableModels: lenient(z.array(z.object({ modelId: z.string(), name: text }))),
      }),
    ),
    configOptions: lenient(z.array(ConfigOption)),
  })
  .catch({});
export type OpenedSession = z.output<typeof OpenedSession>;

const Block = z.object({ type: z.string(), text });

const ToolContent = z.object({ type: z.string(), content: lenient(Block), path: text, oldText: text, newText: text });

/** A tool call, or the fields of one that changed. Paths are read strictly: one left out could be the one outside. */
const ToolCall = z.object({
  toolCallId: z.string(),
  name: text,
  title: text,
  kind: text,
  status: text,
  content: z.array(ToolContent).nullish(),
  locations: z.array(z.object({ path: z.string() })).nullish(),
  rawInput: z.unknown().optional(),
  rawOutput: z.unknown().optional(),
  _meta: z.unknown().optional(),
});
export type ToolCall = z.output<typeof ToolCall>;

const chunk = lenient(z.object({ data: z.string() }));

/** The `_meta` in which an agent streams a call's output, where the client offers no terminal. */
export const OutputMeta = z
  .object({ terminal_output: chunk, terminal_output_delta: chunk, mcp_output_delta: chunk })
  .catch({});

const McpResult = z.object({
  content: lenient(z.array(Block)),
  structuredContent: z.unknown().optional(),
  _meta: lenient(z.record(z.string(), z.unknown())),
});

/** The shapes of raw output that we read: a command's text, an MCP result alone or as `result`, and an error. */
export const RawOutput = McpResult.extend({
  output: text,
  stdout: text,
  stderr: text,
  result: lenient(McpResult),
  error: lenient(z.union([z.string(), z.object({ message: z.string() }).transform(({ message }) => message)])),
}).catch({});

const Update = z.discriminatedUnion('sessionUpdate', [
  z.object({
    sessionUpdate: z.enum(['agent_message_chunk', 'agent_thought_chunk']),
    content: z.object({ type: z.literal('text'), text: z.string() }),
    messageId: text,
    _meta: z.unknown().optional(),
  }),
  ToolCall.extend({ sessionUpdate: z.enum(['tool_call', 'tool_call_update']) }),
  z.object({
    sessionUpdate: z.literal('usage_update'),
    cost: lenient(z.object({ amount: z.number(), currency: z.literal('USD') })),
  }),
]);

/** An update that we translate, with only the fields that we use. */
export type Update = z.output<typeof Update>;

/** A piece of a message or of a thought. */
export type Chunk = Extract<Update, { content: { type: 'text' } }>;

/** The parameters of a `session/update` that we translate. */
export const SessionUpdate = z.object({ sessionId: z.string(), update: Update });

/** The parameters of a `session/update` that announces the session's settings. */
export const ConfigUpdate = z.object({
  sessionId: z.string(),
  update: z.object({ sessionUpdate: z.literal('config_option_update'), configOptions: z.array(ConfigOption) }),
});

/** The reply to a steer that reached the running turn. */
export const SteerReply = z.object({ outcome: z.literal('injected') });

/** Enough of any `session/update` to name it. */
export const AnyUpdate = z.object({ update: z.object({ sessionUpdate: z.string() }) });

/** The reply to `session/prompt`. */
export const PromptReply = z.object({
  stopReason: z.string(),
  usage: lenient(
    z.object({
      inputTokens: z.number(),
      outputTokens: z.number(),
      totalTokens: count,
      thoughtTokens: count,
      cachedReadTokens: count,
      cachedWriteTokens: count,
    }),
  ),
});
export type PromptReply = z.output<typeof PromptReply>;

/** The parameters of `session/request_permission`. */
export const PermissionRequest = z.object({
  toolCall: ToolCall,
  options: z.array(z.object({ optionId: z.string(), kind: z.string() })),
});
export type PermissionRequest = z.output<typeof PermissionRequest>;

const choices = z.array(z.object({ const: z.string(), title: text, description: text })).optional();
const Choices = z.object({ enum: z.array(z.string()).optional(), oneOf: choices, anyOf: choices });

const FormField = Choices.extend({ type: z.string(), title: text, description: text, items: Choices.optional() });

/** One field of a form. */
export type FormField = z.output<typeof FormField>;

/** The parameters of an `elicitation/create` that holds a form. */
export const FormRequest = z.object({
  mode: z.literal('form'),
  message: z.string(),
  toolCallId: text,
  requestedSchema: z.object({
    properties: z.record(z.string(), FormField).default({}),
    required: z.array(z.string()).catch([]),
  }),
});
export type FormRequest = z.output<typeof FormRequest>;

/** The parameters of `fs/read_text_file`. */
export const ReadRequest = z.object({ path: z.string(), line: count, limit: count });

/** The parameters of `fs/write_text_file`. */
export const WriteRequest = z.object({ path: z.string(), content: z.string() });

/** The parameters of `$/cancel_request`. */
export const Withdrawal = z.object({ requestId: z.union([z.string(), z.number()]) });

/** What agents put in the `data` of an error. */
export const ErrorData = z.object({ details: text, errorKind: text }).catch({});
