import type { z } from 'zod';
import type { ReinsError } from './errors.js';
import type { AgentEvent } from './events.js';
import type { ProcessHost } from './process.js';
import type { Ask, PermissionMode, Reply } from './requests.js';
import type { Timeouts } from './timeouts.js';

/** How an agent provides a feature. */
export type Support = 'native' | 'emulated' | 'unsupported';

/** What a kind of agent can do. An option that needs an `unsupported` feature is refused. */
export interface Capabilities {
  /** Continuing a conversation in a new process. */
  resume: Support;
  /** Making the agent ask, so that modes narrower than `allow-all` hold. */
  permissions: Support;
  /** Asking before reads outside the workspace. */
  confinedReads: Support;
  /** Telling the model why an action was denied. */
  denyReason: Support;
  /** Questions from the agent to a person. */
  questions: Support;
  /** Another model for one turn. */
  turnModel: Support;
  /** Adding to the agent's own system prompt. */
  systemPrompt: Support;
  /** Token counts for each turn. */
  usage: Support;
  /** Proving before any model call that a plan login is what will be billed. */
  subscriptionGuard: Support;
}

/** Which credential the agent uses. */
export type Auth = 'subscription' | 'inherit' | { apiKey: string } | { oauthToken: string } | { credential: unknown };

/** A session's options as its adapter gets them: checked, with defaults filled in. */
export interface AgentSettings<Native = unknown> {
  /** The workspace, as a real path. */
  cwd: string;
  model?: string;
  systemPrompt?: string;
  permissions: PermissionMode;
  trustWorkspace: boolean;
  auth: Auth;
  /** The variables that the caller set. They go over `inheritedEnv`. */
  env: Readonly<Record<string, string>>;
  /** The host's variables that may reach an agent. The adapter removes those that concern its own kind. */
  inheritedEnv: Readonly<Record<string, string>>;
  executable?: string;
  providerOptions: Native;
  timeouts: Timeouts;
  /** The largest frame to accept. `spawn` applies it to stdout, and the adapter to any other channel. */
  maxFrameBytes: number;
}

/** How to find a conversation again. It is stored unsealed, so it holds no secret. */
export interface Conversation {
  /** The agent's own id for it. */
  nativeId: string;
  /** Any JSON that the adapter needs for a resume. Absent when the caller supplied the id. */
  state?: unknown;
}

/** The session, as its adapter sees it. No method throws, and calls after the session ends are ignored. */
export interface AgentHost extends ProcessHost {
  /** Aborts when the session ends or its start is given up. */
  readonly signal: AbortSignal;
  /** The conversation to continue. If that is impossible, `open` rejects with `resume_failed`. */
  readonly resume?: Conversation;
  /** Records the conversation's identity. Call it as soon as that is known, and whenever it changes. */
  identify(conversation: Conversation): void;
  /** Publishes an event that belongs to no turn. */
  emit(event: AgentEvent): void;
  /** Reports that the connection is unusable. The session is retired. */
  lost(error: ReinsError): void;
}

/** The agent's own terminal signal. `aborted` is its answer to a cancel. */
export type TurnResult =
  | { status: 'completed' /** Defaults to the last message. */; text?: string }
  | { status: 'aborted' }
  | { status: 'failed'; error: ReinsError };

/** One turn, as its adapter sees it. No method throws, and nothing is published once the turn has ended. */
export interface AgentTurn {
  readonly prompt: string;
  /** The model for this turn alone. Absent: the session's. */
  readonly model?: string;
  /** The mode that the runtime applies to this turn's approvals. */
  readonly permissions: PermissionMode;
  /** The turn's own native settings, as the adapter's `turnOptions` parsed them. Absent if the caller gave none. */
  readonly providerOptions?: Readonly<Record<string, unknown>>;
  /** Publishes an event. Text that `message.completed` has and its deltas lacked is published as a last delta. */
  emit(event: AgentEvent): void;
  /**
   * Raises a request. The runtime applies the permission mode, asks the caller if it must, and calls `reply`, which
   * settles as `Connection` describes. It replies `cancel` to a request that the turn no longer wants.
   * Call the returned function if the agent takes the request back; no reply follows then.
   */
  ask(ask: Ask, reply: (reply: Reply) => Promise<void>): () => void;
  /** Ends the turn. */
  end(result: TurnResult): void;
}

/**
 * An open agent. A call resolves when the agent has taken it. It rejects with a `ReinsError` whose `uncertain` is
 * false only when the agent certainly did not act on it; any other rejection retires the session.
 * The machines time every call, so an adapter needs no timers.
 */
export interface Connection {
  /** Resolves once the turn has begun so far that a cancel would take effect. Any output also proves that. */
  prompt(turn: AgentTurn): Promise<void>;
  /** Asks the agent to stop the current turn, at most once a turn. Only `turn.end` proves that it did. */
  cancel(): Promise<void>;
  /** Tells the agent to stop its work. The session then ends the processes, whether or not this has settled. */
  close?(): Promise<void>;
}

/** The program that an adapter drives. */
export interface Program {
  label: string;
  /** The version that the adapter's tests run on. A newer one is allowed. */
  tested: string;
  /** An older version is refused. */
  minimum: string;
  /** The command that installs or updates it. */
  install: string;
}

/** The code for one kind of agent. */
export interface Adapter<Native = unknown> {
  /** The name under which it is registered. */
  readonly kind: string;
  readonly program?: Program;
  readonly capabilities: Capabilities;
  /** Names of files and folders that configure the agent. `allow-edits` never edits them unasked. */
  readonly settingsNames?: readonly string[];
  /** Checks `providerOptions`, which default to `{}`. Use a strict object, so that unknown keys are refused. */
  readonly providerOptions?: z.ZodType<Native>;
  /** Checks a turn's `providerOptions`: a strict object whose output is JSON. Without it, a turn takes none. */
  readonly turnOptions?: z.ZodObject;
  /** Refuses settings by throwing a `ReinsError`. It runs before anything starts, and for a turn's own mode. */
  check?(settings: AgentSettings<Native>): void;
  /** Starts the agent and resolves when it is ready for a prompt. It makes no model call. */
  open(settings: AgentSettings<Native>, host: AgentHost): Promise<Connection>;
}
