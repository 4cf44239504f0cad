import type { z } from 'zod';
import type {
  JsonSchema,
  McpServer,
  ModelInfo,
  Part,
  Skill,
  ToolCall,
  ToolDefinition,
  ToolResult,
} from './abilities.js';
import type { Capabilities } from './capabilities.js';
import type { ReinsError } from './errors.js';
import type { AgentEvent } from './events.js';
import type { Files, PortAccess, ProcessHost } from './process.js';
import type { ApprovalAsk, Ask, PermissionMode, Reply } from './requests.js';
import type { ListedRule, PathGlob } from './rules.js';
import type { SavedConversations } from './saved-conversation.js';
import type { Timeouts } from './timeouts.js';

/** Which credential the agent uses. */
export type Auth = 'subscription' | 'inherit' | { apiKey: string } | { oauthToken: string } | { credential: unknown };

/**
 * A session's options as its adapter gets them: checked, with defaults filled in. Paths are those of the place where
 * the agent runs. `check` gets them before that is reached, so there `cwd`, `home`, `privatePaths`, `deniedPaths` and
 * `inheritedEnv` are not final.
 */
export interface AgentSettings<Native = unknown> {
  /** The workspace, as a real path. */
  cwd: string;
  /** The home that the agent has if its variables name none. */
  home: string;
  /**
   * The real paths of Reins' own store, key and state, which need not exist. What the agent runs unasked, a search of
   * the workspace included, must not show them. Where the workspace lies inside one, it stays readable.
   */
  privatePaths: readonly string[];
  /** What deny rules close to reading. What the agent runs unasked, a search included, must not show its content. */
  deniedPaths: readonly PathGlob[];
  ports: PortAccess;
  model?: string;
  systemPrompt?: string;
  permissions: PermissionMode;
  /** The runtime applies them. `check` refuses a deny or ask rule that other settings would let the agent get round. */
  rules: readonly ListedRule[];
  trustWorkspace: boolean;
  auth: Auth;
  /** The variables that the caller set. They go over `inheritedEnv`. */
  env: Readonly<Record<string, string>>;
  /**
   * The host's variables that may reach an agent, and those that keep editors, pagers and password prompts from waiting.
   * The adapter removes those that concern its own kind.
   */
  inheritedEnv: Readonly<Record<string, string>>;
  executable?: string;
  /** `open` resolves only once each is connected, and rejects with `mcp_failed`, naming any that is not. */
  mcpServers: Readonly<Record<string, McpServer>>;
  /** Whether the user's own MCP servers load too. */
  inheritMcpServers: boolean;
  /** The agent must call these without asking, since `callTool` applies the permission mode. */
  tools: readonly ToolDefinition[];
  /** They are laid out in the host's `skillsFolder`. */
  skills: readonly Skill[];
  /** The folders in the caller's `skills` that hold the adapter's `skillBundleMarker`. */
  skillBundles: readonly string[];
  /** Whether the agent may leave work running, and start turns by itself. */
  background: boolean;
  providerOptions: Native;
  timeouts: Timeouts;
  /** The largest frame to accept. `spawn` applies it to stdout, and the adapter to any other channel. */
  maxFrameBytes: number;
}

/** How to find a conversation again. It is stored as it is, so a secret goes through the host's `seal`. */
export interface Conversation {
  /** The agent's own id for it. */
  nativeId: string;
  /**
   * Any JSON that the adapter needs for a resume. Absent when the caller supplied the id. With it, the conversation is
   * the session's own, and goes on in `cwd` even if it began in another folder.
   */
  state?: unknown;
}

/** How an agent's model calls would be paid for. */
export interface Billing {
  /**
   * `api` is billed by use. `none` is for an agent that would not start. `unknown` is for one that does not show who
   * pays, as with a login or a provider that its adapter does not know.
   */
  route: 'subscription' | 'api' | 'unknown' | 'none';
  /** The credential, if one was found: such as a plan's name or a variable's. It is never a secret. */
  source?: string;
}

/** The session, as its adapter sees it. No method throws, and calls after the session ends are ignored. */
export interface AgentHost extends ProcessHost {
  /** Aborts when the session ends or its start is given up. */
  readonly signal: AbortSignal;
  /** The conversation to continue. If that is impossible, `open` rejects with `resume_failed`. */
  readonly resume?: Conversation;
  /**
   * Whether to branch `resume` rather than continue it. The branch is made in `open`, gets an id of its own, and can be
   * resumed before its first turn.
   */
  readonly fork: boolean;
  /** With `fork`: a turn's mark. The branch leaves out that prompt and all after it, or `open` rejects with `resume_failed`. */
  readonly before?: string;
  /** If the session has skills: a temporary folder named `skills` that holds `NAME/SKILL.md`. Its parent is private too. */
  readonly skillsFolder?: string;
  /** Runs a host tool, after its input check and any approval. It never rejects. The adapter reports the tool's events. */
  callTool(call: ToolCall): Promise<ToolResult>;
  /** Reports work that the agent has begun by itself. It is a turn like any other, with no prompt. */
  beginTurn(): AgentTurn;
  /**
   * Records the conversation's identity. Call it as soon as that is known, and whenever it changes. It is still heard
   * during the connection's `close`, for state that exists only once the agent has stopped.
   */
  identify(conversation: Conversation): void;
  /**
   * With the capability `storeConversation`: says how the agent saves conversations. Await it in `open` before
   * looking for `resume`: it restores what the agent lacks of that, and rejects if it cannot.
   */
  keepConversation(saved: SavedConversations): Promise<void>;
  /** Encrypts JSON with the runtime's key, so that a conversation's `state` can hold it. Rejects with `seal_key`. */
  seal(value: unknown): Promise<string>;
  /** Opens what `seal` made for the same kind. Rejects with `seal_key`. */
  unseal(sealed: string): Promise<unknown>;
  /** Publishes an event that belongs to no turn. */
  emit(event: AgentEvent): void;
  /** Reports that the connection is unusable. The session is retired. */
  lost(error: ReinsError): void;
  /**
   * Present only in a diagnosis. Call it once the credential has passed its checks, and before the agent saves a
   * conversation. Alone among these methods it throws, which ends `open`. `version` is the one in its handshake.
   */
  endDiagnosis?(billing: Billing, version?: string): never;
}

/** The agent's own terminal signal. `aborted` is its answer to a cancel. */
export type TurnResult =
  /** `text` defaults to the last message. `output` is the value that the agent's own support for a schema gave. */
  | { status: 'completed'; text?: string; output?: unknown }
  | { status: 'aborted' }
  /** `text` is the answer so far, where that is more than the last message. */
  | { status: 'failed'; error: ReinsError; text?: string };

/** One prompt, as its adapter sees it; a repair is another. No method throws, and nothing is published once the turn has ended. */
export interface AgentTurn {
  /** All the text of `parts`. */
  readonly prompt: string;
  /** It has images only if the adapter declares `images`. */
  readonly parts: readonly Part[];
  /**
   * The schema of the answer, given only where `structuredOutput` is `native`. Its root is an object. The runtime
   * validates. Where the agent cannot take this schema, add `instructions` to the prompt and report no `output`.
   */
  readonly output?: { schema: JsonSchema; instructions: string };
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
   * A request may be a promise, while files are read for its diff. If that rejects, the reply is a denial.
   * `byRule` says that an allow rule gave the reply, so that nobody has seen the request.
   */
  ask(ask: Ask | Promise<Ask>, reply: (reply: Reply, byRule?: boolean) => Promise<void>): () => void;
  /**
   * Present if the turn has a budget. Where the agent can be held between model calls, report its usage and await this
   * before each, the first of work that the agent begins included. If it gives false, keep holding the agent: a `cancel`
   * is on its way.
   */
  beforeStep?: (() => Promise<boolean>) | undefined;
  /** Present if rules deny reads. What to tell the model of a call that the agent has refused by itself, if a rule denies it. It never rejects. */
  whyRefused?: ((call: ApprovalAsk) => Promise<string | undefined>) | undefined;
  /**
   * With the capability `rewind`: says where this prompt begins in the conversation, as soon as that is known. The mark must
   * hold in every branch that has the prompt.
   */
  mark?(mark: string): void;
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
  /**
   * Gives more text to the running turn, one call at a time. If the agent runs it as a follow-up, `turn.end` waits
   * for that. It is refused once the turn has ended, and never reaches a later turn.
   */
  steer?(text: string): Promise<void>;
  /** Called only on a connection that was opened for this, and is closed next. */
  models?(): Promise<ModelInfo[]>;
  /** The full name of the model of a turn that gives this name, or none. A budget in dollars is priced by it. */
  resolveModel?(name: string | undefined): string | undefined;
  /** False if this conversation cannot be continued although the kind has `resume`. It is then never put to sleep. */
  readonly resumable?: boolean;
  /** True once this process is unfit for another turn. If the conversation can be resumed, a new process takes the next. */
  readonly needsRestart?: boolean;
  /** The workspace of an agent that has files of its own. The permission policy follows paths there, not in `cwd`. */
  readonly workspace?: { path: string; files: Pick<Files, 'realPath'> };
  /**
   * Whether a real path is output that the agent saved for itself in this conversation, in this launch or an earlier
   * one. It may then be read like the workspace. The answer must be no for another conversation's.
   */
  isSavedOutput?(path: string): boolean | Promise<boolean>;
  /** Whether the agent knows of work in the background, which ending its process would lose. */
  hasBackgroundWork?(): boolean;
  /** Tells the agent to stop its work. The session then ends the processes, whether or not this has settled. */
  close?(): Promise<void>;
}

/** The program that an adapter drives. */
export interface Program {
  label: string;
  /** Its usual command. It is installed if this is found, and prints a version when given `--version`. */
  command: string;
  /** The version that the adapter's tests run on. Any other is allowed, and a diagnosis calls it untested. */
  tested: string;
  /** Older versions that the core of those tests runs on. */
  alsoTested?: readonly string[];
  /** A diagnosis and `checkVersion` refuse an older version. Prefer to find out what a program lacks, and name that. */
  minimum?: string;
  /** The command that installs or updates it. */
  install: string;
}

/** A way in which an agent takes a credential. */
export interface CredentialRoute {
  /** The key of `auth` that holds it. */
  auth: 'apiKey' | 'oauthToken' | 'credential';
  /** The variable or the call by which the agent's own documentation names it. */
  via: string;
}

/** What an agent keeps in a home folder. Paths are relative to that. */
export interface HomeLayout {
  /** The variables that would send the agent elsewhere. A session with a home of its own does not inherit them. */
  variables?: readonly string[];
  /** The files that let it start with nobody present, by path. */
  bootstrap?: Readonly<Record<string, string>>;
  /** The JSON files that it writes itself. A bootstrap or seed file at such a path is merged into what is there. */
  merges?: readonly string[];
  /**
   * Its saved login: a `file` in a `folder`, which `variable` can move, as `command` makes it. Of several variables, the
   * first that is set counts.
   */
  login?: {
    folder: string;
    file: string;
    variable?: string | readonly string[];
    command: string;
    refreshToken?: RefreshToken;
    /**
     * The service under which it is in the user's keychain on macOS, where that comes before the file. A folder that was
     * moved adds a dash and the first 8 hex digits of its path's SHA-256.
     */
    keychain?: string;
  };
}

/** Where a saved login has a token that its vendor takes only once. A lent copy has it blank, so that it cannot be spent. */
export interface RefreshToken {
  /** Its key in the login's JSON, at any depth. */
  key: string;
  /** The keys of the entries whose token can be used again, and is lent. */
  except?: readonly string[];
}

/** Where an agent's settings can name instruction files. */
export interface InstructionSettings {
  /** The files that it reads in each folder of a repository. A sandbox shows these too. */
  inFolder: readonly string[];
  /** Those of the user and the system, as paths from its home. */
  inHome: readonly string[];
  /** A variable that holds the text of such a file. */
  variable?: string;
  /** The globs in the text of one. It may reject if that is malformed. */
  globsIn(text: string): Promise<string[]>;
}

/** The code for one kind of agent. */
export interface Adapter<Native = unknown> {
  /** The name under which it is registered. */
  readonly kind: string;
  readonly program?: Program;
  readonly credentials?: readonly CredentialRoute[];
  /** Credentials that the agent has from elsewhere than a session's options. They are redacted like those in `auth`. */
  readonly secrets?: readonly string[];
  readonly home?: HomeLayout;
  /** Whether it looks for its own credential in a variable. In the sandbox it inherits no other credential. */
  isOwnKey?(variable: string): boolean;
  /** What it leaves out is `unsupported`, or emulated by the runtime. */
  readonly capabilities: Partial<Capabilities>;
  /** Set if it may report usage only when a turn ends, which is too late for a budget. */
  readonly reportsUsageLate?: boolean;
  /** Set if its usage may come with no cost. The runtime then estimates the cost of each turn that has none. */
  readonly reportsNoCost?: boolean;
  /** Set if no command ever runs for it. Its launch then waits for no look at git's and GnuPG's settings. */
  readonly runsNoCommands?: boolean;
  /** The relative path of a file that marks a folder in `skills` as a bundle, which the agent loads whole. */
  readonly skillBundleMarker?: string;
  /** Whether the agent on its own takes a skill's first line for a missing `description`. Otherwise such a skill is refused. */
  readonly describesSkills?: boolean;
  /** Names of files and folders that configure the agent. `allow-edits` never edits them unasked. */
  readonly settingsNames?: readonly string[];
  /** Globs for the instruction files that it loads from a folder. A sandbox shows them up to the repository's root. */
  readonly instructionFiles?: readonly string[];
  /** Its settings that can name more of those. */
  readonly instructionSettings?: InstructionSettings;
  /**
   * For an agent with a sandbox of its own: the denied paths that it closes only if they exist at its launch. Once one
   * appears, it is launched again before its next command.
   */
  closesIfPresent?(settings: Pick<AgentSettings, 'cwd' | 'deniedPaths'>): string[];
  /**
   * Set if its unasked reads are kept from nothing of Reins' but the `privatePaths` of its launch. While it runs, other
   * hosts then put no new temporary files in its workspace.
   */
  readonly hidesOnlyPrivatePaths?: boolean;
  /** The agent's own tools that it never asks about. A deny or ask rule that names one is refused. */
  readonly unaskedTools?: readonly string[];
  /** Session options that it cannot honour. A caller who sets one is told its name, and then `instead`. */
  readonly refuses?: { options: readonly string[]; instead: string };
  /** Checks `providerOptions`, which default to `{}`. Use a strict object, so that unknown keys are refused. */
  readonly providerOptions?: z.ZodType<Native>;
  /** Checks a turn's `providerOptions`: a strict object whose output is JSON. Without it, a turn takes none. */
  readonly turnOptions?: z.ZodObject;
  /** Refuses settings by throwing a `ReinsError`. It reads no file, and runs before anything starts and for a turn's own mode. */
  check?(settings: AgentSettings<Native>): void;
  /** Starts the agent and resolves when it is ready for a prompt. It makes no model call. */
  open(settings: AgentSettings<Native>, host: AgentHost): Promise<Connection>;
}
