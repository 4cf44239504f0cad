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

/** What `onRequest` returns. `raise` approves a request to raise a budget, which its `approve` does only the first time. */
export type Decision = Response | { type: 'defer' } | { type: 'raise' };

/**
 * Decides a request, or with `defer` leaves it waiting for `respond`. A throw or an unsuitable response denies it. `signal` aborts when the request is settled,
 * which may happen elsewhere or by expiry; a response after that is dropped.
 */
export type RequestHandler = (request: Request, context: { signal: AbortSignal }) => Decision | Promise<Decision>;

/** The options of a session that an agent can also hold as defaults. */
export interface AgentOptions<Native = Record<string, unknown>, KnownModel extends string = never> {
  /** The folder to work in. Default: the host's working directory. On another machine it is needed, and absolute. */
  cwd?: string | undefined;
  /** Which files the agent works on. Default: `cwd` as it is. */
  workspace?: WorkspaceOptions | undefined;
  /** Where the agent runs. Default: as a child of the host. */
  executor?: ExecutorOptions | undefined;
  /** Files for the session's own home, by relative path. They are stored sealed. */
  seed?: Record<string, string> | undefined;
  /** Lends the session's own home a copy of a local login while its agent runs. */
  copyLogin?: LoginSource | undefined;
  /** Known names complete in an editor, and any other passes through. */
  model?: KnownModel | (string & {}) | undefined;
  /** Adds to the agent's own system prompt. */
  systemPrompt?: string | undefined;
  /** Default: `allow-reads`, or `read-only` for `run`. */
  permissions?: PermissionMode | undefined;
  /** Refines the mode. A session's rules add to its agent's, and none is ever taken away. */
  rules?: Rules | undefined;
  /** Lets the repository's own hooks, MCP servers and settings load. */
  trustWorkspace?: boolean | undefined;
  onRequest?: RequestHandler | undefined;
  /** The most that a session may use. An agent's, a session's and a turn's all hold. On `run` it is the turn's. */
  budget?: Budget | undefined;
  /** Default: `subscription` where the adapter can prove it, otherwise `inherit`. */
  auth?: Auth | undefined;
  /** Variables for the agent, over those it inherits; `undefined` unsets one. They are stored sealed. */
  env?: Record<string, string | undefined> | undefined;
  /** Whether the agent gets the host's environment as well as `env`. Default: true. */
  inheritEnv?: boolean | undefined;
  /** The agent's program: a path, or a name on the `PATH`. */
  executable?: string | undefined;
  /** MCP servers by name. They are stored sealed. */
  mcpServers?: Record<string, McpServerOptions> | undefined;
  /** Whether the user's own MCP servers load too. Default: false. */
  inheritMcpServers?: boolean | undefined;
  skills?: readonly SkillOption[] | undefined;
  /** The names of the runtime's host tools that this session may use. Default: none. */
  tools?: readonly string[] | undefined;
  /** Lets the agent leave work running, and start turns by itself. */
  background?: boolean | undefined;
  /** Whether a store on disk keeps a copy of the agent's own conversation, for a home that lacks it. Default: true. */
  storeConversation?: boolean | undefined;
  /** Records the files around each turn, for `turn.diff()` and `session.rewind()`. It needs git. Default: false. */
  checkpoints?: boolean | undefined;
  /** What happens when the conversation cannot be continued. Default: `fail`, with `resume_failed`. */
  onResumeFailure?: 'fail' | 'fresh' | undefined;
  /** What a turn does at a plan's usage limit. With `wait`, it gives up its process and goes on when that lifts. Default: `fail`. */
  onUsageLimit?: 'fail' | 'wait' | undefined;
  owner?: string | undefined;
  org?: string | undefined;
  metadata?: Record<string, unknown> | undefined;
  timeouts?: { [Name in keyof Timeouts]?: number | undefined } | undefined;
  /** What a failed write does. `degrade` (default) carries on and retries; `stop` retires the session. */
  storeFailure?: 'degrade' | 'stop' | undefined;
  /** How many recent events stay in memory. Default: 1000. */
  eventBufferSize?: number | undefined;
  /** How many ended turns stay in memory. Default: 1000. */
  completedTurnCacheSize?: number | undefined;
  /** The longest line that the agent may send. Default: 64 MiB. */
  maxFrameBytes?: number | undefined;
  /** The agent's native settings, which its adapter checks. */
  providerOptions?: Native | undefined;
}

/** The options of `startSession`. */
export interface SessionOptions<Name extends string = string>
  extends AgentOptions<NativeOf<Name>['session'], NativeOf<Name>['model']> {
  /** The name of a kind, or of a declared or stored agent. A built-in kind's types the `providerOptions`. */
  agent: Name;
  /** Default: a random UUID. */
  id?: string | undefined;
  /** The agent's own id of a conversation to continue. */
  resume?: string | undefined;
  /** Branches the conversation in `resume`, and leaves it as it is. */
  fork?: boolean | undefined;
  threadId?: string | undefined;
  /** Gives up the start. It has no effect once the session has started. */
  signal?: AbortSignal | undefined;
}

/** What `openSession` may change. The changes are stored. `cwd` is where the session's folder has moved to. */
export type SessionOverrides = Pick<SessionOptions, keyof typeof OVERRIDABLE | 'cwd'>;

/** What a fork may have other than its parent's. */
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
