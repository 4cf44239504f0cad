import { z } from 'zod';
import type {
  Auth,
  Budget,
  PermissionMode,
  Request,
  Response,
  Rules,
  Timeouts,
} from '../../../machines/contract/index.js';
import { MAX_TIMEOUT, PERMISSION_MODES } from '../../../machines/contract/index.js';
import { budget } from './budget-options.js';
import { type McpServerOptions, mcpServers } from './mcp-servers.js';
import type { NativeOf } from './native-options.js';
import { callback, defined, identifier, metadata, systemText } from './parse.js';
import { mergeRules, rules } from './rules.js';
import { type SkillOption, skillOptions } from './skills.js';
import type { ExecutorOptions, LoginSource, WorkspaceOptions } from './workspace-options.js';
import { executorOptions, loginSource, seedFiles, workspaceOptions } from './workspace-options.js';

/**
 * What `onRequest` returns: a response, `defer` or `raise`. `defer` leaves the request waiting for
 * {@link Runtime.respond}. `raise` approves a request to raise a budget, which `approve` does only the first time.
 */
export type Decision = Response | { type: 'defer' } | { type: 'raise' };

/**
 * Decides a request, or with `defer` leaves it waiting for `respond`. A throw or an unsuitable response denies it. `signal` aborts when the request is settled,
 * which may happen elsewhere or by expiry; a response after that is dropped.
 */
export type RequestHandler = (request: Request, context: { signal: AbortSignal }) => Decision | Promise<Decision>;

/** The options that a session takes, and that a declared or stored agent can hold as defaults for its sessions. */
export interface AgentOptions<Native = Record<string, unknown>, KnownModel extends string = never> {
  /** The folder to work in. On another machine it is required, and must be absolute. Default: the current folder. */
  cwd?: string | undefined;
  /** Which files the agent works on, such as a new git worktree. Default: `cwd` as it is. */
  workspace?: WorkspaceOptions | undefined;
  /**
   * Where the agent runs, such as in a sandbox or on another machine.
   * Default: on this machine, as a child of your program.
   */
  executor?: ExecutorOptions | undefined;
  /**
   * Files to write into the agent's home folder, by relative path. The session then gets a home of its own. They are
   * stored encrypted. Default: none.
   */
  seed?: Record<string, string> | undefined;
  /**
   * Gives the session a home of its own, which has a copy of a local login while the agent runs.
   * Default: no login is copied.
   */
  copyLogin?: LoginSource | undefined;
  /**
   * The model to use. An editor completes the known names, and any other is passed on. Default: the agent's own choice.
   */
  model?: KnownModel | (string & {}) | undefined;
  /** Text that is added to the agent's own system prompt. Default: none. */
  systemPrompt?: string | undefined;
  /** Which tool calls run without asking. Default: `allow-reads`, or `read-only` for {@link Runtime.run}. */
  permissions?: PermissionMode | undefined;
  /**
   * Exceptions to `permissions` for particular commands, paths, hosts and tools. A session's rules are added to its
   * agent's, and none is ever taken away. Default: none.
   */
  rules?: Rules | undefined;
  /**
   * Whether the repository's own hooks, MCP servers and settings load. They run as you, in every permission mode.
   * Default: `false`.
   */
  trustWorkspace?: boolean | undefined;
  /**
   * Answers the agent's approvals and questions. Default: none, so a request waits for {@link Runtime.respond}. For
   * `run`, see {@link RunOptions.whenAsked}.
   */
  onRequest?: RequestHandler | undefined;
  /**
   * The most that the session may spend over all its turns. The budgets of an agent, a session and a turn all apply. On
   * `run`, this is the turn's budget. Default: no limit.
   */
  budget?: Budget | undefined;
  /**
   * Which credential the agent uses. Default: `subscription` for a kind that can prove that a subscription pays, and
   * otherwise `inherit`.
   */
  auth?: Auth | undefined;
  /**
   * Environment variables for the agent, laid over those that it inherits. A value of `undefined` unsets one. They are
   * stored encrypted. Default: none.
   */
  env?: Record<string, string | undefined> | undefined;
  /**
   * Whether the agent gets your program's environment as well as `env`. `REINS_*` and `NODE_OPTIONS` are never
   * inherited, nor are other programs' credentials in the sandbox. Default: `true`.
   */
  inheritEnv?: boolean | undefined;
  /** The agent's program, as a path or as a name on the `PATH`. Default: the kind's usual command, such as `claude`. */
  executable?: string | undefined;
  /** MCP servers for the agent, by name. They are stored encrypted. Default: none. */
  mcpServers?: Record<string, McpServerOptions> | undefined;
  /** Whether the user's own MCP servers load too. Default: `false`. */
  inheritMcpServers?: boolean | undefined;
  /** Skills to give the agent, each as the path of a `SKILL.md` or of its folder. Default: none. */
  skills?: readonly SkillOption[] | undefined;
  /** The names of those of the runtime's `tools` that this session may call. Default: none. */
  tools?: readonly string[] | undefined;
  /** Whether the agent may leave work running after a turn, and start turns by itself. Default: `false`. */
  background?: boolean | undefined;
  /**
   * Whether a store on disk keeps a copy of the agent's own conversation files, so that the session can continue in a
   * home that lacks them. Default: `true`.
   */
  storeConversation?: boolean | undefined;
  /**
   * Whether to record the files before and after each turn, for {@link Turn.diff} and {@link Session.rewind}. It needs
   * git. Default: `false`.
   */
  checkpoints?: boolean | undefined;
  /**
   * What happens when the agent cannot continue the conversation. `fail` gives the error `resume_failed`, and `fresh`
   * starts a new conversation. Default: `fail`.
   */
  onResumeFailure?: 'fail' | 'fresh' | undefined;
  /**
   * What a turn does when it reaches a plan's usage limit. With `wait`, it gives up its process and goes on when the
   * limit lifts. Default: `fail`.
   */
  onUsageLimit?: 'fail' | 'wait' | undefined;
  /**
   * A label of yours for whose session this is. It is stored unencrypted. The runtime grants and refuses nothing by it,
   * but the HTTP API shows each caller only its own. Default: none.
   */
  owner?: string | undefined;
  /** A label of yours for an organisation. It is stored unencrypted, and grants and refuses nothing. Default: none. */
  org?: string | undefined;
  /** JSON of yours, which listings show. It is stored unencrypted. Default: none. */
  metadata?: Record<string, unknown> | undefined;
  /** The session's deadlines, in milliseconds. {@link Timeouts} gives the default of each. */
  timeouts?: { [Name in keyof Timeouts]?: number | undefined } | undefined;
  /**
   * What happens when a write to the store fails. `degrade` carries on and retries the write, and `stop` retires the
   * session. Default: `degrade`.
   */
  storeFailure?: 'degrade' | 'stop' | undefined;
  /** How many recent events stay in memory. It may be `Infinity`. Default: 1 000. */
  eventBufferSize?: number | undefined;
  /** How many ended turns stay in memory. It may be 0 or `Infinity`. Default: 1 000. */
  completedTurnCacheSize?: number | undefined;
  /** The longest message that the agent may send, in bytes, up to 500 MiB. Default: 64 MiB. */
  maxFrameBytes?: number | undefined;
  /** Settings that only this kind of agent has, such as {@link ClaudeProviderOptions}. Default: none. */
  providerOptions?: Native | undefined;
}

/** The options of {@link Runtime.startSession}: those below, and all of {@link AgentOptions}. */
export interface SessionOptions<Name extends string = string>
  extends AgentOptions<NativeOf<Name>['session'], NativeOf<Name>['model']> {
  /**
   * The name of a kind, such as `claude`, or of a declared or stored agent. The name of a built-in kind also gives
   * `providerOptions` its type.
   */
  agent: Name;
  /** The session's id. One that is already stored fails with `conflict`. Default: a random UUID. */
  id?: string | undefined;
  /** The agent's own id of a conversation to continue. Default: a new conversation. */
  resume?: string | undefined;
  /** Whether to branch the conversation that `resume` names, and leave the original as it is. Default: `false`. */
  fork?: boolean | undefined;
  /**
   * A label of yours, by which {@link Runtime.listSessions} and {@link Runtime.latestSession} find the session.
   * Default: none.
   */
  threadId?: string | undefined;
  /** Gives up the start. It has no effect once the session has started. */
  signal?: AbortSignal | undefined;
}

/**
 * The options that {@link Runtime.openSession} may change: `onRequest`, `budget`, `auth`, `env`, `executable`, `model`,
 * `permissions`, `rules`, `timeouts`, `storeConversation`, `checkpoints`, `onResumeFailure` and `onUsageLimit`. The
 * changes are stored. It also takes `signal`, and `cwd` for a session whose folder has moved.
 */
export type SessionOverrides = Pick<SessionOptions, keyof typeof OVERRIDABLE | 'cwd'>;

/**
 * The options of {@link Session.fork}. A fork has its parent's options, but may have its own `id`, `threadId`, `owner`,
 * `org` and `metadata`, and any of {@link SessionOverrides} except `cwd`.
 */
export type ForkOptions = Pick<SessionOptions, keyof typeof OVERRIDABLE | keyof typeof OWN_IN_A_FORK> & {
  /** The id of a turn. The fork has the conversation as it was just before that. Default: all of it. */
  at?: string | undefined;
};

/** A timeout in milliseconds. */
export const timeout = z.int().min(1).max(MAX_TIMEOUT);

/** An `AbortSignal`. */
export const signal = z.instanceof(AbortSignal, { error: 'expected an AbortSignal' });

const secret = systemText.trim().min(1);

/** Options are stored as JSON, which has no `Infinity`. */
const cacheSize = (least: number): z.ZodType<number> =>
  z.preprocess((size) => (size === Number.POSITIVE_INFINITY ? Number.MAX_SAFE_INTEGER : size), z.int().min(least));

const agentShape = {
  cwd: systemText.min(1),
  workspace: workspaceOptions,
  executor: executorOptions,
  seed: seedFiles,
  copyLogin: loginSource,
  model: identifier,
  systemPrompt: z.string(),
  permissions: z.enum(PERMISSION_MODES),
  rules,
  trustWorkspace: z.boolean(),
  onRequest: callback<RequestHandler>(),
  budget,
  auth: z.union(
    [
      z.enum(['subscription', 'inherit']),
      z.strictObject({ apiKey: secret }),
      z.strictObject({ oauthToken: secret }),
      z.strictObject({ credential: z.json() }),
    ],
    { error: "expected 'subscription', 'inherit', or one of { apiKey }, { oauthToken } and { credential }, not empty" },
  ),
  // `process.env` is not a plain object.
  env: z.preprocess(
    (value) => (value === process.env ? { ...process.env } : value),
    z.record(z.string().regex(/^[^=\0]+$/), systemText.optional()),
  ),
  inheritEnv: z.boolean(),
  executable: systemText.min(1),
  mcpServers,
  inheritMcpServers: z.boolean(),
  skills: skillOptions,
  tools: z.array(identifier),
  background: z.boolean(),
  storeConversation: z.boolean(),
  checkpoints: z.boolean(),
  onResumeFailure: z.enum(['fail', 'fresh']),
  onUsageLimit: z.enum(['fail', 'wait']),
  owner: identifier,
  org: identifier,
  metadata,
  timeouts: z
    .strictObject({
      startup: timeout,
      finalization: timeout,
      turnStart: timeout,
      command: timeout,
      cancel: timeout,
      turn: timeout,
      close: timeout,
      store: timeout,
      shutdown: timeout,
      silence: timeout,
      request: timeout,
      limitWait: timeout,
      setup: timeout,
      checkpoint: timeout,
    })
    .partial(),
  storeFailure: z.enum(['degrade', 'stop']),
  eventBufferSize: cacheSize(1),
  completedTurnCacheSize: cacheSize(0),
  // V8 cannot hold a string of 512 MiB.
  maxFrameBytes: z
    .int()
    .min(1)
    .max(500 << 20),
  providerOptions: z.record(z.string(), z.unknown()),
} satisfies Record<keyof AgentOptions, z.ZodType>;

/** The options that a stored session can be opened with. */
export const OVERRIDABLE = {
  onRequest: true,
  budget: true,
  auth: true,
  env: true,
  executable: true,
  model: true,
  permissions: true,
  rules: true,
  timeouts: true,
  storeConversation: true,
  checkpoints: true,
  onResumeFailure: true,
  onUsageLimit: true,
  signal: true,
} as const;

const OWN_IN_A_FORK = { id: true, threadId: true, owner: true, org: true, metadata: true } as const;

/** Checks `AgentOptions`. */
export const agentOptions = z.strictObject(agentShape).partial();

/** Checks `SessionOptions`. */
export const sessionOptions = agentOptions.extend({
  agent: identifier,
  id: identifier.optional(),
  resume: identifier.optional(),
  fork: z.boolean().optional(),
  threadId: identifier.optional(),
  signal: signal.optional(),
});

/** Checks `SessionOverrides`. */
export const sessionOverrides = sessionOptions.pick({ ...OVERRIDABLE, cwd: true });

/** Checks `ForkOptions`. */
export const forkOptions = sessionOptions
  .pick({ ...OVERRIDABLE, ...OWN_IN_A_FORK })
  .extend({ at: identifier.optional() });

/** Lays options over others. `env`, `timeouts`, `mcpServers` and `providerOptions` merge by key, `rules` add up, and all else is replaced. */
export function mergeOptions<Base extends AgentOptions, Over extends AgentOptions>(
  base: Base,
  over: Over,
): Base & Over {
  return {
    ...defined(base),
    ...defined(over),
    ...defined({ rules: mergeRules(base.rules, over.rules) }),
    env: { ...base.env, ...over.env },
    timeouts: { ...base.timeouts, ...defined(over.timeouts ?? {}) },
    mcpServers: { ...base.mcpServers, ...over.mcpServers },
    providerOptions: { ...base.providerOptions, ...defined(over.providerOptions ?? {}) },
  };
}
