import { isAbsolute } from 'node:path';
import { z } from 'zod';
import { type AgentSettings, ReinsError, restrictionsIn } from '../../machines/contract/index.js';
import { refuseRules } from '../shared/rules.js';

const rules = z
  .array(z.string().regex(/^\w[\w*-]*(\(.+\))?$/, 'Expected one tool or rule, such as "WebSearch" or "Bash(npm test)"'))
  .default([]);
const names = z.array(z.string().min(1)).optional();
const effort = z.enum(['low', 'medium', 'high', 'xhigh', 'max']).optional();

const sandbox = z.strictObject({
  enabled: z.boolean().default(true),
  /** Runs sandboxed commands without asking. */
  autoAllowBashIfSandboxed: z.boolean().default(false),
  /** Lets the model ask to run a command outside the sandbox. */
  allowUnsandboxedCommands: z.boolean().default(false),
  excludedCommands: names,
  network: z.strictObject({ allowedDomains: names, allowLocalBinding: z.boolean().optional() }).optional(),
  filesystem: z.strictObject({ allowWrite: names, denyWrite: names, denyRead: names }).optional(),
});

/** It has no field that would let a sub-agent run hooks or servers, or work under another mode. */
const subagent = z.strictObject({
  /** When the model should use it. */
  description: z.string().min(1),
  /** Its system prompt. */
  prompt: z.string().min(1),
  tools: names,
  disallowedTools: names,
  model: z.string().min(1).optional(),
  /** The skills that it starts with, by their full names. */
  skills: names,
  maxTurns: z.int().positive().optional(),
  effort,
});

/** Flags that would break the protocol, the identity of the conversation or the way that the modes hold. */
const RESERVED_FLAG =
  /^(bare|safe-mode|(allow-)?dangerously-.*|permission-.*|(in|out)put-format|resume.*|continue|session-id|fork-session|no-session-persistence|json-schema|settings|initialize-fields|setting-sources|worktree)$/;

const extraArgs = z.record(z.string(), z.string().nullable()).superRefine((flags, context) => {
  for (const name of Object.keys(flags)) {
    const refuse = (message: string): void => context.addIssue({ code: 'custom', path: [name], message });
    if (!/^[a-zA-Z][\w-]+$/.test(name)) refuse('expected the long name of a flag, without its dashes');
    else if (RESERVED_FLAG.test(name)) refuse('Reins depends on this flag. Remove it');
  }
});

/** The schema of Claude Code's `providerOptions`. */
export const claudeOptions = z.strictObject({
  /**
   * Tools or rules that run without asking, such as `WebSearch` or `Bash(npm test)`. This widens the permission mode.
   * Default: none.
   */
  allowedTools: rules,
  /** Tools or rules that never run. Default: none. */
  disallowedTools: rules,
  /** The most model steps in one turn. Default: no limit. */
  maxTurns: z.int().positive().optional(),
  /** How many times Claude Code repeats a failed model call. Default: 10. */
  maxRetries: z.int().nonnegative().optional(),
  /** How much the model reasons. Default: the model's own. */
  effort,
  /** The size of context at which the conversation is compacted, 100 000 or more. Default: the model's own. */
  autoCompactTokens: z.int().min(100_000).optional(),
  /**
   * Whether text, thinking and tool input stream as they are written. With `false`, each message arrives whole and
   * there is no `tool.input` event. Default: `true`.
   */
  partialMessages: z.boolean().default(true),
  /**
   * Whether to expand `@path` in prompts, and to run `/compact` or a skill, as `/reins:NAME` or `/PLUGIN:NAME`. A
   * prompt that starts with any other command stays text, as does a steer. Files are then read without asking, so this
   * fails with `invalid_options` below `allow-all`, also for one turn. Default: `false`.
   */
  expandPrompts: z.boolean().default(false),
  /**
   * Claude Code's own sandbox for commands, which `{}` turns on. If it cannot be set up, the session does not start. On
   * Linux it needs bubblewrap and socat. Default: off.
   */
  sandbox: sandbox.optional(),
  /**
   * Sub-agents that the model can start, by name. Each has a `description` of when to use it, and its system `prompt`.
   * Default: none.
   */
  agents: z.record(z.string().regex(/^[\w-]+$/), subagent).optional(),
  /** Absolute paths of plugins to load whole. Their hooks and MCP servers run as you. Default: none. */
  plugins: z.array(z.string().refine(isAbsolute, 'expected an absolute path')).default([]),
  /** Settings as in a `settings.json`, which are passed over stdin. It needs `auth: 'inherit'`. Default: none. */
  settings: z.record(z.string(), z.json()).optional(),
  /**
   * The settings files to load whole. It needs `auth: 'inherit'`. `project` and `local` need `trustWorkspace`, and if
   * you name only one of them, the other's instructions stay out too. Default: as `trustWorkspace` decides.
   */
  settingSources: z.array(z.enum(['user', 'project', 'local'])).optional(),
  /**
   * More flags by long name, with `null` for one that takes no value, such as
   * `{ 'max-budget-usd': '2', 'no-chrome': null }`. Flags that Reins depends on are refused. It needs
   * `auth: 'inherit'`. Default: none.
   */
  extraArgs: extraArgs.optional(),
});

/** The `providerOptions` of Claude Code. */
export type ClaudeProviderOptions = z.input<typeof claudeOptions>;

/** Claude Code's native settings, with their defaults filled in. */
export type ClaudeOptions = z.output<typeof claudeOptions>;

/** The aliases that Claude Code resolves to its current models. */
export type ClaudeModel = 'default' | 'fable' | 'opus' | 'sonnet' | 'haiku';

/** The settings of a Claude Code session. */
export type ClaudeSettings = AgentSettings<ClaudeOptions>;

/** The options that pass on configuration which Reins does not read. */
const RAW_OPTIONS = ['settings', 'settingSources', 'extraArgs'] as const;

/** The settings files that Claude Code loads. */
export function settingSourcesOf({ trustWorkspace, providerOptions }: ClaudeSettings): string[] {
  return providerOptions.settingSources ?? (trustWorkspace ? ['project', 'local'] : []);
}

/** Whether the caller has let in configuration that may bring hooks and MCP servers of its own. */
export function loadsOthersCode({ trustWorkspace, providerOptions }: ClaudeSettings): boolean {
  return trustWorkspace || optionWithCode(providerOptions) !== undefined;
}

/** Refuses raw configuration that could get round the billing guard, or the distrust of a workspace. */
export function checkRawOptions({ auth, trustWorkspace, providerOptions }: ClaudeSettings): void {
  const raw = RAW_OPTIONS.find((name) => isSet(providerOptions[name]));
  if (raw && auth !== 'inherit') {
    const cause = `providerOptions.${raw} could change which account is billed`;
    throw new ReinsError('invalid_options', `${cause}. Remove it, or pass auth: 'inherit'.`);
  }
  if (!trustWorkspace && providerOptions.settingSources?.some((source) => source !== 'user')) {
    const cause = "providerOptions.settingSources names the repository's settings";
    throw new ReinsError('invalid_options', `${cause}. Leave only 'user', or pass trustWorkspace.`);
  }
}

/** Refuses options that let tools run unasked where that cannot be what the caller wants. */
export function checkWidening({ permissions, rules, trustWorkspace, providerOptions }: ClaudeSettings): void {
  const { allowedTools } = providerOptions;
  const autoAllow = autoAllowsBash(providerOptions) ? 'sandbox.autoAllowBashIfSandboxed' : undefined;
  const widening = allowedTools.length > 0 ? 'allowedTools' : (autoAllow ?? optionWithCode(providerOptions));
  if (permissions === 'read-only' && widening) {
    throw new ReinsError(
      'invalid_options',
      `providerOptions.${widening} lets tools or hooks run unasked, which read-only forbids. Remove it or use a wider mode.`,
    );
  }
  // A repair or a continuation quotes the model, which could then have any file read.
  if (providerOptions.expandPrompts && permissions !== 'allow-all') {
    throw new ReinsError(
      'invalid_options',
      `providerOptions.expandPrompts reads any @path unasked, which ${permissions} forbids. Remove it or use allow-all.`,
    );
  }
  if (providerOptions.expandPrompts)
    refuseRules(restrictionsIn(rules, 'read'), 'providerOptions.expandPrompts reads any @path unasked. Remove that');
  // Claude Code would judge these calls by all of its rules, the repository's among them.
  const partial = allowedTools.some((rule) => rule.includes('(')) ? 'allowedTools' : autoAllow;
  if (trustWorkspace && partial) {
    throw new ReinsError(
      'invalid_options',
      `providerOptions.${partial} allows some calls of a tool, and with trustWorkspace the repository's rules could ` +
        'allow the rest. Allow the whole tool, decide in onRequest, or drop trustWorkspace.',
    );
  }
}

/** The tools that a rule covers beside the one that it names. */
export const ALSO_COVERED = new Map([
  ['Edit', ['Write', 'NotebookEdit']],
  ['Read', ['Grep', 'Glob']],
]);

/** Whether the caller left a tool to Claude Code's own rules, which ask only about what they do not allow. */
export function isLeftToClaude(tool: string, options: ClaudeOptions): boolean {
  if (tool === 'Bash' && autoAllowsBash(options)) return true;
  return options.allowedTools.some((rule) => {
    const [name = '', pattern] = rule.split('(');
    if (name.startsWith('mcp__') && tool.startsWith(name.endsWith('*') ? name.slice(0, -1) : `${name}__`)) return true;
    return name === tool || (pattern !== undefined && ALSO_COVERED.get(name)?.includes(tool));
  });
}

function optionWithCode(options: ClaudeOptions): string | undefined {
  return (['plugins', ...RAW_OPTIONS] as const).find((name) => isSet(options[name]));
}

function isSet(option: object | undefined): boolean {
  return Object.keys(option ?? {}).length > 0;
}

function autoAllowsBash({ sandbox }: ClaudeOptions): boolean {
  return sandbox?.enabled === true && sandbox.autoAllowBashIfSandboxed;
}

/** The instruction files that Claude Code looks for in a folder, beside its rules. */
export const INSTRUCTION_NAMES = [
  'CLAUDE.md',
  'CLAUDE.local.md',
  'AGENTS.md',
  '.claude/CLAUDE.md',
  '.claude/AGENTS.md',
];
