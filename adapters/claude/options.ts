import { z } from 'zod';
import type { AgentSettings } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';

const rules = z
  .array(z.string().regex(/^\w[\w*-]*(\(.+\))?$/, 'Expected one tool or rule, such as "WebSearch" or "Bash(npm test)"'))
  .default([]);
const names = z.array(z.string().min(1)).optional();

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

/** The schema of Claude Code's `providerOptions`. */
export const claudeOptions = z.strictObject({
  /** Tools or rules that run without asking. */
  allowedTools: rules,
  /** Tools or rules that never run. */
  disallowedTools: rules,
  /** The most model steps in one turn. */
  maxTurns: z.int().positive().optional(),
  /** How often Claude Code repeats a failed model call. */
  maxRetries: z.int().nonnegative().optional(),
  effort: z.enum(['low', 'medium', 'high', 'xhigh', 'max']).optional(),
  /** The size of context at which the conversation is compacted. */
  autoCompactTokens: z.int().min(100_000).optional(),
  /** Whether text, thinking and tool input stream as they are written. */
  partialMessages: z.boolean().default(true),
  /** Claude Code's sandbox for commands. If it cannot be set up, the session does not start. */
  sandbox: sandbox.optional(),
});

/** Claude Code's native settings, as a caller writes them. */
export type ClaudeProviderOptions = z.input<typeof claudeOptions>;

/** Claude Code's native settings, with their defaults filled in. */
export type ClaudeOptions = z.output<typeof claudeOptions>;

/** The settings of a Claude Code session. */
export type ClaudeSettings = AgentSettings<ClaudeOptions>;

/** Refuses options that let tools run unasked where that cannot be what the caller wants. */
export function checkWidening({ permissions, trustWorkspace, providerOptions }: ClaudeSettings): void {
  const { allowedTools } = providerOptions;
  const autoAllow = autoAllowsBash(providerOptions) ? 'sandbox.autoAllowBashIfSandboxed' : undefined;
  const widening = allowedTools.length > 0 ? 'allowedTools' : autoAllow;
  if (permissions === 'read-only' && widening) {
    throw new ReinsError(
      'invalid_options',
      `providerOptions.${widening} lets tools run unasked, which read-only forbids. Remove it or use a wider mode.`,
    );
  }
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
const ALSO_COVERED = new Map([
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

function autoAllowsBash({ sandbox }: ClaudeOptions): boolean {
  return sandbox?.enabled === true && sandbox.autoAllowBashIfSandboxed;
}
