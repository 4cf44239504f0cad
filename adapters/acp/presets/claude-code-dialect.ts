import { z } from 'zod';
import type { Files } from '../../../machines/contract/index.js';
import { describeAction, type PathBase } from '../../claude/actions.js';
import { isOutputOf } from '../../claude/conversation.js';
import { proposedDiff } from '../../claude/diffs.js';
import { withoutMentions } from '../../claude/expansion.js';
import { CODES, credentialRefused } from '../../claude/failures.js';
import { opensRun, parseFrame, ToolInput } from '../../claude/frames.js';
import { explainRefusals } from '../../claude/own-refusals.js';
import type { SkillReads } from '../../claude/skill-mentions.js';
import { Translator } from '../../claude/translator.js';
import { LAST_AUTH_RETRY } from '../../claude/turn.js';
import { failuresOf } from '../../shared/failures.js';
import { RpcError } from '../../shared/json-rpc.js';
import type { ToolUse } from '../actions.js';
import { ErrorData, type ToolCall } from '../frames.js';
import type { PresetSettings } from '../options.js';
import type { Dialect, Extension } from '../preset.js';
import { Steps } from './claude-code-steps.js';

const anyObject = z.record(z.string(), z.unknown());
const RawFrame = z.object({ message: anyObject });
const HeldStep = z.object({ frames: z.array(anyObject), input: z.unknown().optional() }).catch({ frames: [] });
const Meta = z.object({ claudeCode: z.object({ parentToolUseId: z.string() }) });
const Tasks = z.object({ subtype: z.literal('background_tasks_changed'), tasks: z.array(z.unknown()) });

const Result = z.object({
  type: z.literal('result'),
  is_error: z.boolean(),
  result: z.string().optional(),
  terminal_reason: z.string().nullish(),
  api_error_status: z.number().nullish(),
});

const McpResult = z.object({
  message: z.object({ content: z.tuple([z.object({ tool_use_id: z.string() })], z.unknown()) }),
  tool_use_result: z.object({ structuredContent: z.unknown().optional(), _meta: anyObject.optional() }),
});

/** The frames of Claude Code that the adapter is to pass on, as the protocol has no words for them. */
export function rawFramesFor({ background, mcpServers, inheritMcpServers, trustWorkspace }: PresetSettings): object[] {
  const subtypes = ['api_retry', 'compact_boundary', 'model_fallback'];
  if (background) subtypes.push('init', 'background_tasks_changed');
  // The last two have each step's tokens, and why it stopped.
  const types = ['rate_limit_event', 'result', 'assistant', 'stream_event'];
  // These repeat every tool's result, so they are asked for only where one may be a server's.
  if (inheritMcpServers || trustWorkspace || Object.keys(mcpServers).length > 0) types.push('user');
  return [...subtypes.map((subtype) => ({ type: 'system', subtype })), ...types.map((type) => ({ type }))];
}

/** How Claude Code's adapter speaks. */
export function dialectIn(base: PathBase, skillReads: SkillReads): Dialect {
  const steps = new Steps();
  return {
    label: 'Claude Code',
    failure: failuresOf('claude auth login'),
    describe: (call) => (isPlainSkill(call) ? describeSkill(call, base, skillReads) : describe(call, base)),
    parentIn,
    isOutputOf,
    // What a skill or a sub-agent does is asked about, but isolating one makes a worktree or leaves the machine.
    isHarmless: (call) =>
      isPlainSkill(call)
        ? (skillReads(inputOf(call), base)?.then((action) => !action) ?? true)
        : call.name === 'Agent' && inputOf(call).isolation === undefined,
    isUnmetered: (call) => call.name === 'Agent',
    extension: (method, params) => (method === '_claude/sdkMessage' ? readRawFrame(params, base, steps) : undefined),
    codeOf({ message, data }) {
      if (/prompt is too long/i.test(message)) return 'agent_limit';
      if (/process exited unexpectedly|session has ended/.test(message)) return 'crashed';
      return CODES[ErrorData.parse(data).errorKind ?? ''];
    },
    preload: {
      begin: (rpc) => steps.usage.begin(rpc),
      opensRun: (params) => opensRun(HeldStep.parse(params).input),
      usageAt: (params) => steps.usage.atHeldStep(HeldStep.parse(params).frames.map(parseFrame)),
      explain: (params, whyRefused) => explainRefusals(HeldStep.parse(params).input, base, whyRefused),
    },
    repliesLast: true,
    steers: true,
  };
}

function readRawFrame(params: unknown, base: PathBase, steps: Steps): Extension {
  const { message = {} } = RawFrame.safeParse(params).data ?? {};
  if (message.type === 'user') return { events: [], extras: extrasIn(message) };
  if (message.subtype === 'init') return { events: [], began: true };
  const frame = parseFrame(message);
  const step = steps.follow(frame, message);
  // The adapter reports their content in the protocol's own words.
  if (message.type === 'assistant' || message.type === 'stream_event') return step;
  const events = [...new Translator(base).translate(frame, message), ...step.events];
  const refused = events.some(
    ({ type, data }) => type === 'retry' && data.reason === 'authentication_failed' && data.attempt >= LAST_AUTH_RETRY,
  );
  return {
    ...step,
    events,
    hopeless: refused ? credentialRefused({ acted: false }) : undefined,
    ended: replyIn(message),
    tasks: Tasks.safeParse(message).data?.tasks.length,
  };
}

function extrasIn(frame: unknown): Extension['extras'] {
  const { data } = McpResult.safeParse(frame);
  return data && { ...data.tool_use_result, toolCallId: data.message.content[0].tool_use_id };
}

function replyIn(frame: unknown): object | undefined {
  const { data } = Result.safeParse(frame);
  if (!data) return undefined;
  if (data.terminal_reason?.startsWith('aborted')) return { stopReason: 'cancelled' };
  return data.is_error
    ? new RpcError({ code: data.api_error_status, message: data.result })
    : { stopReason: 'end_turn' };
}

/** The adapter's own diffs hold only the changed fragment, and its locations do not cover every path. */
function describe(call: ToolCall, base: PathBase): ToolUse {
  const { name = 'tool' } = call;
  const input = inputOf(call);
  const action = describeAction(name, input, base);
  const use = { name, input, parentToolCallId: parentIn(call._meta) };
  const path = action.type === 'edit' ? action.paths?.[0] : undefined;
  if (path === undefined) return { ...use, action, changes: [] };
  const inspect = async (files: Files): Promise<ToolUse> => {
    const diff = await proposedDiff(files, path, input, base.cwd);
    const change = diff?.startsWith('--- /dev/null') ? 'created' : 'modified';
    return { ...use, action: { ...action, diff }, changes: [{ path, change, diff }] };
  };
  return { ...use, action, changes: [{ path, change: 'modified' }], inspect };
}

/** We cannot change a skill's arguments here, from which an older Claude Code would read a file. */
function isPlainSkill(call: ToolCall): boolean {
  return call.name === 'Skill' && !withoutMentions(inputOf(call).args);
}

function describeSkill(call: ToolCall, base: PathBase, skillReads: SkillReads): ToolUse {
  const use = describe(call, base);
  return { ...use, inspect: async () => ({ ...use, action: (await skillReads(inputOf(call), base)) ?? use.action }) };
}

function parentIn(meta: unknown): string | undefined {
  return Meta.safeParse(meta).data?.claudeCode.parentToolUseId;
}

function inputOf({ rawInput }: ToolCall): ToolInput {
  return ToolInput.catch({}).parse(rawInput);
}
