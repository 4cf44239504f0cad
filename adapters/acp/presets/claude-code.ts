import { z } from 'zod';
import { describeAction, type Place } from '../../claude/actions.js';
import { checkAuthOptions, checkStateFiles } from '../../claude/billing-guard.js';
import { LAST_AUTH_RETRY } from '../../claude/claude-turn.js';
import { proposedDiff } from '../../claude/diffs.js';
import { buildEnvironment, foldersOf, refuseBareMode } from '../../claude/environment.js';
import { CODES, credentialRefused } from '../../claude/failures.js';
import { parseFrame, ToolInput } from '../../claude/frames.js';
import { claudeAdapter } from '../../claude/index.js';
import { CLAUDE_INSTRUCTIONS } from '../../claude/instructions.js';
import { ASKING_MODE, TOOLS } from '../../claude/launch.js';
import { claudeOptions } from '../../claude/options.js';
import { Translator } from '../../claude/translator.js';
import { failuresOf } from '../../failures.js';
import { loadInstructions } from '../../instructions.js';
import { ErrorData, type ToolCall } from '../frames.js';
import { commandOf, type PresetOptions, presetOptions } from '../options.js';
import type { Dialect, Extension, Preset } from '../preset.js';
import type { ToolUse } from '../tool-use.js';
import { startGuard } from './claude-code-guard.js';

const INSTALL = 'npm install -g @agentclientprotocol/claude-agent-acp@latest';

/** Options of the Claude Agent SDK, which the adapter passes on. */
const SDK_OPTIONS = {
  tools: TOOLS.split(','),
  allowDangerouslySkipPermissions: false,
  verbatimPrompts: true,
  // A conversation without a title gets one from a model call of its own.
  title: 'Reins',
  extraArgs: { 'disable-slash-commands': null, 'allow-account-switch': null },
  settings: {
    // An ask rule outranks allow rules, other modes and Claude Code's own idea of a harmless command.
    permissions: { ask: [...TOOLS.split(','), 'mcp__*'] },
    // A hook can answer a request before we see it.
    disableAllHooks: true,
    sandbox: { autoAllowBashIfSandboxed: false },
    disableClaudeAiConnectors: true,
  },
};

/** The frames of Claude Code that the adapter is to pass on, as the protocol has no words for them. */
const RAW_FRAMES = [
  { type: 'system', subtype: 'api_retry' },
  { type: 'system', subtype: 'compact_boundary' },
  { type: 'rate_limit_event' },
  { type: 'result' },
];

const RawFrame = z.object({ message: z.record(z.string(), z.unknown()) });
const Meta = z.object({ claudeCode: z.object({ parentToolUseId: z.string() }) });

/** Claude Code behind its ACP adapter, which brings its own copy of the CLI. */
export const claudeCode: Preset<PresetOptions> = {
  kind: 'acp:claude-code',
  program: { label: 'claude-agent-acp', tested: '0.117.1', minimum: '0.117.1', install: INSTALL },
  capabilities: {
    resume: 'native',
    permissions: 'native',
    confinedReads: 'native',
    denyReason: 'unsupported',
    questions: 'native',
    turnModel: 'native',
    systemPrompt: 'native',
    usage: 'native',
    subscriptionGuard: 'native',
  },
  settingsNames: claudeAdapter.settingsNames,
  providerOptions: presetOptions,
  check(settings) {
    checkAuthOptions(settings);
    refuseBareMode(settings.env, 'The env option');
  },
  async prepare(settings, host) {
    const { cwd, auth, trustWorkspace, systemPrompt = '' } = settings;
    const env = {
      ...buildEnvironment({ ...settings, providerOptions: claudeOptions.parse({}) }),
      // A request does not say where a `cd` has led, so relative paths must keep meaning the workspace.
      CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: '1',
    };
    const folders = foldersOf(env, cwd);
    await checkStateFiles(auth, folders);
    const instructions = trustWorkspace ? [] : await loadInstructions(cwd, CLAUDE_INSTRUCTIONS);
    const append = [...instructions, systemPrompt].join('\n\n').trim() || undefined;
    const program = { command: commandOf(settings) ?? 'claude-agent-acp', args: settings.providerOptions.args, env };
    const settingSources = trustWorkspace ? ['project', 'local'] : [];
    const options = { ...SDK_OPTIONS, settingSources, strictMcpConfig: !trustWorkspace };
    return {
      ...program,
      dialect: dialectIn({ cwd, home: folders.home }),
      mode: ASKING_MODE,
      // With a snapshot, a resumed conversation keeps its first system prompt.
      sessionParams: {
        _meta: {
          systemPrompt: { append, snapshot: false },
          claudeCode: { options, emitRawSDKMessages: RAW_FRAMES },
        },
      },
      verify: await startGuard(host, { ...program, installHint: INSTALL }, auth, settingSources),
    };
  },
};

function dialectIn(place: Place): Dialect {
  return {
    label: 'Claude Code',
    failure: failuresOf('claude auth login'),
    describe: (call) => describe(call, place),
    // A sub-agent's own calls are asked about, but isolating one makes a worktree or leaves the machine.
    isHarmless: (call) => call.name === 'Agent' && inputOf(call).isolation === undefined,
    extension: (method, params) => (method === '_claude/sdkMessage' ? readRawFrame(params, place) : undefined),
    codeOf({ message, data }) {
      if (/prompt is too long/i.test(message)) return 'agent_limit';
      if (/process exited unexpectedly|session has ended/.test(message)) return 'crashed';
      return CODES[ErrorData.parse(data).errorKind ?? ''];
    },
  };
}

function readRawFrame(params: unknown, place: Place): Extension {
  const { message = {} } = RawFrame.safeParse(params).data ?? {};
  const events = new Translator(place).translate(parseFrame(message), message);
  const refused = events.some(
    ({ type, data }) => type === 'retry' && data.reason === 'authentication_failed' && data.attempt >= LAST_AUTH_RETRY,
  );
  return { events, hopeless: refused ? credentialRefused({ acted: false }) : undefined };
}

/** The adapter's own diffs hold only the changed fragment, and its locations do not cover every path. */
function describe(call: ToolCall, place: Place): ToolUse {
  const { name = 'tool' } = call;
  const input = inputOf(call);
  const action = describeAction(name, input, place);
  const use = { name, input, parentToolCallId: Meta.safeParse(call._meta).data?.claudeCode.parentToolUseId };
  const path = action.type === 'edit' ? action.paths?.[0] : undefined;
  if (path === undefined) return { ...use, action, changes: [] };
  const diff = proposedDiff(path, input, place.cwd);
  const change = diff?.startsWith('--- /dev/null') ? 'created' : 'modified';
  return { ...use, action: { ...action, diff }, changes: [{ path, change, diff }] };
}

function inputOf({ rawInput }: ToolCall): ToolInput {
  return ToolInput.catch({}).parse(rawInput);
}
