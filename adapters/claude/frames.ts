import { z } from 'zod';
import { HOST_TOOL_SERVER } from '../../machines/contract/index.js';
import { loose } from '../shared/loose.js';

const text = loose(z.string());
const count = loose(z.number());
const flag = loose(z.boolean());
const tokens = z.number().catch(0);

/** The input of a tool call. */
export const ToolInput = z.record(z.string(), z.unknown());
export type ToolInput = z.output<typeof ToolInput>;

const Account = z.object({ apiProvider: text, subscriptionType: text, apiKeySource: text, tokenSource: text });

/** The credential that Claude Code says it will use. It names sources and holds no secret. */
export type Account = z.output<typeof Account>;

/** The reply to `initialize`. */
export const Handshake = z.object({
  account: Account,
  current_permission_mode: z.string(),
  claude_code_version: text,
  hooks_applied: flag,
  models: loose(z.array(z.object({ value: z.string(), displayName: text, resolvedModel: text }))),
});
export type Handshake = z.output<typeof Handshake>;

/** The full name of each model that has an alias. */
export function fullNamesIn({ models }: Handshake): Map<string, string | undefined> {
  return new Map(models?.map(({ value, resolvedModel }) => [value, resolvedModel]));
}

/** The parts of a settings file that can choose a credential, or have a person asked. */
const NativeSettings = z.object({
  env: z.record(z.string(), z.unknown()).catch({}),
  apiKeyHelper: text,
  permissions: loose(z.object({ ask: z.array(z.string()) })),
  allowManagedPermissionRulesOnly: flag,
});

/** The reply to `get_settings`. */
export const SettingsReport = z.object({
  sources: z.array(z.object({ source: z.string(), settings: NativeSettings })),
  applied: z.object({ model: z.string() }),
});
export type SettingsReport = z.output<typeof SettingsReport>;

/** The ask rules that a started Claude Code has loaded, the organisation's included. */
export function askRulesIn({ sources }: SettingsReport): string[] {
  return sources.flatMap(({ settings }) => settings.permissions?.ask ?? []);
}

const StepUsage = z.object({
  input_tokens: tokens,
  cache_creation_input_tokens: tokens,
  cache_read_input_tokens: tokens,
  output_tokens: tokens,
});

/** The tokens of one model step so far. */
export type StepUsage = z.output<typeof StepUsage>;

/** What the Agent tool reports: the tokens of its sub-agent's last step. */
export const SubagentResult = z.object({ agentId: z.string(), usage: StepUsage });

const Block = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('thinking'), thinking: z.string() }),
  z.object({ type: z.literal('tool_use'), id: z.string(), name: z.string(), input: ToolInput.catch({}) }),
  z.object({
    type: z.literal('tool_result'),
    tool_use_id: z.string(),
    content: z.union([z.string(), z.array(z.object({ type: z.string(), text }))]).catch(''),
    is_error: flag,
  }),
]);

/** A content block that we know. */
export type Block = z.output<typeof Block>;

const StreamEvent = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('content_block_delta'),
    delta: z.object({ type: z.string(), text, thinking: text, partial_json: text }),
  }),
  z.object({
    type: z.literal('message_start'),
    message: z.object({ id: z.string(), model: text, usage: loose(StepUsage) }),
  }),
  z.object({
    type: z.literal('message_delta'),
    delta: loose(z.object({ stop_reason: text })),
    usage: loose(StepUsage),
  }),
  z.object({
    type: z.literal('content_block_start'),
    index: z.number(),
    content_block: z.object({ type: z.string(), id: text, name: text }),
  }),
  z.object({ type: z.enum(['content_block_stop', 'message_stop', 'ping']) }),
]);

const system = z.literal('system');
const System = z.discriminatedUnion('subtype', [
  z.object({
    type: system,
    subtype: z.literal('init'),
    session_id: z.string(),
    plugin_errors: loose(z.array(z.object({ message: z.string() }))),
  }),
  z.object({ type: system, subtype: z.literal('task_started'), task_id: z.string(), tool_use_id: z.string() }),
  z.object({ type: system, subtype: z.literal('background_tasks_changed'), tasks: z.array(z.unknown()) }),
  z.object({ type: system, subtype: z.enum(['status', 'thinking_tokens', 'ui_invalidate']), status: text }),
  z.object({
    type: system,
    subtype: z.literal('api_retry'),
    attempt: z.number(),
    max_retries: count,
    retry_delay_ms: count,
    error: z.string(),
  }),
  z.object({
    type: system,
    subtype: z.literal('compact_boundary'),
    compact_metadata: z.object({ trigger: loose(z.enum(['auto', 'manual'])), pre_tokens: count, post_tokens: count }),
  }),
  z.object({ type: system, subtype: z.literal('task_progress'), tool_use_id: z.string(), description: text }),
  z.object({
    type: system,
    subtype: z.literal(['model_fallback', 'model_refusal_fallback']),
    original_model: text,
    fallback_model: text,
  }),
]);

/** What one model has been used for. */
export const ModelUsage = z.object({
  inputTokens: tokens,
  outputTokens: tokens,
  cacheReadInputTokens: tokens,
  cacheCreationInputTokens: tokens,
  costUSD: tokens,
});

const Frame = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('stream_event'),
    event: StreamEvent,
    parent_tool_use_id: text,
    abandoned_blocks: loose(z.object({ from_block_index: z.number() })),
  }),
  z.object({
    type: z.literal('assistant'),
    uuid: text,
    message: z.object({
      id: z.string(),
      model: text,
      content: z.array(loose(Block)),
      stop_reason: text,
      usage: loose(StepUsage),
    }),
    supersedes: loose(z.array(z.string())),
    parent_tool_use_id: text,
    error: text,
    api_error: text,
  }),
  z.object({
    type: z.literal('user'),
    message: z.object({ content: z.array(loose(Block)).catch([]) }),
    parent_tool_use_id: text,
    tool_use_result: z.unknown().optional(),
  }),
  z.object({
    type: z.literal('result'),
    subtype: text,
    is_error: flag,
    result: text,
    structured_output: z.unknown().optional(),
    errors: loose(z.array(z.string())),
    terminal_reason: text,
    stop_reason: text,
    api_error_status: count,
    startup_failure_reason: text,
    model_usage_since_last_result: loose(z.record(z.string(), ModelUsage)),
  }),
  z.object({
    type: z.literal('rate_limit_event'),
    rate_limit_info: z.object({
      status: z.enum(['allowed', 'allowed_warning', 'rejected']),
      resetsAt: count,
      utilization: count,
      isUsingOverage: flag,
    }),
  }),
  z.object({
    type: z.literal('tool_progress'),
    tool_use_id: z.string(),
    parent_tool_use_id: text,
    elapsed_time_seconds: z.number(),
  }),
  z.object({ type: z.literal('command_lifecycle'), command_uuid: z.string(), state: z.string() }),
  z.object({ type: z.literal('control_request'), request_id: z.string(), request: z.unknown().optional() }),
  z.object({ type: z.literal('control_cancel_request'), request_id: z.string() }),
  z.object({
    type: z.literal('control_response'),
    response: z.object({
      subtype: z.string(),
      request_id: z.string(),
      response: z.unknown().optional(),
      error: text,
      error_code: text,
    }),
  }),
  System,
]);

/** A frame that we know, with only the fields that we use. */
export type Frame<Type = string> = Extract<z.output<typeof Frame>, { type: Type }>;

/** Reads a frame, or gives `undefined` for one of a type or shape that we do not know. */
export function parseFrame(raw: unknown): Frame | undefined {
  return isDelta(raw) ? raw : Frame.safeParse(raw).data;
}

/** Nearly every frame is one, and the schema would cost more than all else that is done with it. */
function isDelta(raw: unknown): raw is Frame<'stream_event'> {
  const { type, event } = Object(raw);
  if (type !== 'stream_event' || event?.type !== 'content_block_delta') return false;
  return typeof (event.delta?.text ?? event.delta?.thinking ?? event.delta?.partial_json) === 'string';
}

/** The call of our hook between two model steps. */
export const StepHook = z.object({
  subtype: z.literal('hook_callback'),
  callback_id: z.literal('step'),
  input: z.unknown().optional(),
});

/** Whether a hook's input is that of the hook before a run's first model call. It comes before the run's `init`. */
export function opensRun(hookInput: unknown): boolean {
  return (hookInput as { hook_event_name?: unknown } | undefined)?.hook_event_name === 'UserPromptSubmit';
}

/** The requests from Claude Code that we serve. */
export const ControlRequest = z.discriminatedUnion('subtype', [
  z.object({
    subtype: z.literal('can_use_tool'),
    tool_name: z.string(),
    input: ToolInput,
    tool_use_id: text,
    agent_id: text,
    decision_reason_type: text,
    matched_ask_rule: z.unknown().optional(),
  }),
  z.object({
    subtype: z.literal('hook_callback'),
    input: z.object({ tool_name: z.string(), tool_input: ToolInput, tool_use_id: text, agent_id: text, cwd: text }),
  }),
]);

/** A message for the MCP server that carries host tools. */
export const McpRequest = z.object({
  subtype: z.literal('mcp_message'),
  server_name: z.literal(HOST_TOOL_SERVER),
  message: z.object({
    id: z.unknown().optional(),
    method: text,
    params: loose(
      z.object({
        protocolVersion: text,
        requestId: z.unknown().optional(),
        name: text,
        arguments: z.unknown().optional(),
        _meta: loose(z.object({ 'claudecode/toolUseId': text })),
      }),
    ),
  }),
});
export type McpRequest = z.output<typeof McpRequest>;

/** The replies to `mcp_set_servers` and `mcp_status`. */
export const McpReport = z.object({
  errors: z.record(z.string(), z.string()).catch({}),
  mcpServers: z.array(z.object({ name: z.string(), status: z.string() })).catch([]),
});

const WithServers = z.object({ mcpServers: loose(z.record(z.string(), z.unknown())) });

/** The MCP servers in Claude Code's state file. */
export const UserServers = WithServers.extend({ projects: z.record(z.string(), loose(WithServers)).catch({}) });

/** What an MCP tool returned beside its content. */
export const McpExtras = z.object({
  structuredContent: z.unknown().optional(),
  _meta: loose(z.record(z.string(), z.unknown())),
});

/** The input of the AskUserQuestion tool. */
export const QuestionInput = z.object({
  questions: z
    .array(
      z.object({
        question: z.string(),
        multiSelect: flag,
        options: z.array(z.object({ label: z.string(), description: text })),
      }),
    )
    .min(1),
});

/** What Write, Edit and NotebookEdit report of the file that they changed. */
export const EditResult = z.object({
  type: text,
  staged: flag,
  originalFile: text,
  content: text,
  oldString: text,
  newString: text,
  replaceAll: flag,
  original_file: text,
  updated_file: text,
});
