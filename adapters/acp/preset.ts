import type {
  Adapter,
  AgentEvent,
  AgentEventData,
  AgentHost,
  AgentSettings,
  AgentTurn,
  ErrorCode,
  PermissionMode,
  ProcessSpec,
  ReinsError,
} from '../../machines/contract/index.js';
import type { Failure } from '../shared/failures.js';
import type { JsonRpc, RpcError } from '../shared/json-rpc.js';
import type { ToolUse } from './actions.js';
import type { ToolCall } from './frames.js';
import type { Servers } from './mcp-servers.js';

/** One kind of ACP agent: an adapter, less the protocol. */
export interface Preset<Native> extends Omit<Adapter<Native>, 'open'> {
  /** Set if `prepare` connects the caller's servers and the host tools itself, and names a server that fails. */
  connectsServers?: boolean;
  /** Prepares what a session's process needs. `servers` are the caller's, and the one that carries the host tools. */
  prepare(settings: AgentSettings<Native>, host: AgentHost, servers: Servers): Promise<Launch>;
}

/** How to start one agent and open its session. */
export interface Launch extends Pick<ProcessSpec, 'command' | 'args' | 'env' | 'holdInput' | 'killWithHost'> {
  dialect: Dialect;
  /** The parameters of an `authenticate` call. Give them only where it starts no login flow and alters no saved login. */
  login?: object;
  /** The native mode to put the session in. */
  mode?: string;
  /** Whether the agent may read and write the workspace through us. */
  serveFiles?: boolean;
  /** The servers to hand over by the protocol. */
  servers?: Servers;
  /** The variables that the agent passes on to a server's program, if not all of `env`. */
  serverEnv?: Launch['env'];
  /** Goes in front of the first prompt. */
  preamble?: string;
  /** The conversation to continue in place of the host's: a copy of it, for an agent that cannot fork. */
  branch?: string;
  /** More of what a resume needs, which is saved beside the model. */
  state?: object;
  sideChannel?: SideChannel;
  /** More parameters for the call that opens the session. */
  sessionParams?: object;
  /** What takes their place, if the agent's refusal of a resume shows that it cannot take them. */
  plainerParams?(refusal: ReinsError): object | undefined;
  /** The error for what the program lacks, if that is why it ended before its handshake. */
  findLack?(): Promise<ReinsError | undefined>;
  /** Runs once the session is open, before any prompt. It refuses the session by throwing. */
  verify?(): Promise<unknown>;
  /** Refuses a turn's mode by throwing, if what the process has loaded would not let it hold. */
  checkMode?(mode: PermissionMode): void;
}

/** A link beside the protocol to the program that does an agent's work. */
export interface SideChannel {
  /** Runs after the handshake, before a session is opened. It throws if the agent works past the link. */
  checkLink(): void;
  /** Takes each turn before its prompt is sent. It may publish and ask there, but the agent's reply ends the turn. */
  begin(turn: AgentTurn, extend: (extension: Extension) => void): void;
  /** Stops whatever the turn still has running, in place of `session/cancel`. */
  cancel(): Promise<void>;
}

/** What an agent says in its own way, where the protocol leaves that open. */
export interface Dialect {
  /** The agent's name in messages. */
  label: string;
  failure: Failure;
  /** What a tool call would do. The default goes by its kind and locations. */
  describe?(call: ToolCall): ToolUse;
  /** The tool call that started the sub-agent from which an update with this `_meta` comes. */
  parentIn?(meta: unknown): string | undefined;
  /** Whether a call needs no approval because all that it does is asked about in turn. */
  isHarmless?(call: ToolCall): boolean | Promise<boolean>;
  /** Whether a call starts work whose tokens the agent tells only when the turn ends. A budget refuses it unless steps are held. */
  isUnmetered?(call: ToolCall): boolean;
  /** Readies the agent for a call that has been approved. If this rejects, the call is refused with its message. */
  prepareFor?(use: ToolUse, rpc: JsonRpc): Promise<void>;
  /** Whether a real path is output that the agent saved for itself in a session. */
  isOutputOf?(sessionId: string, path: string): boolean;
  /** The full name of a model that has an alias. */
  fullNameOf?(model: string): string | undefined;
  /** The rule in the agent's settings that has a person asked about a call. */
  askRuleOf?(call: ToolCall, use: ToolUse): string | undefined | Promise<string | undefined>;
  /** The events of a retry notice that the agent dresses as a thought. The answer so far is then void. */
  retryIn?(thought: string): AgentEvent[] | undefined;
  /** What a notification outside the protocol means. */
  extension?(method: string, params: unknown): Extension | undefined;
  /** The class of a refusal. `crashed` means that the session is gone although the process is not. */
  codeOf?(error: RpcError): ErrorCode | undefined;
  /** The failure that a line of output shows, for an agent that leaves the protocol instead of reporting it. */
  failureIn?(line: string): ReinsError | undefined;
  /** Whether the agent reports a blocked or empty answer of its model as a turn that ended well. */
  hidesEmptyAnswers?: boolean;
  /** The model that a prompt's reply shows to have answered in place of `asked`. */
  substituteIn?(reply: unknown, asked: string): string | undefined;
  /** Whether the agent sends all of a replay, or of a turn that ends well, before its reply. */
  repliesLast?: boolean;
  /** A notification that tells the agent of a close, after any cancel. */
  closing?: string;
  /** Set if a module of `preload/` is loaded into the agent. */
  preload?: Preload;
  /** Whether the agent takes `_session/steering`. */
  steers?: boolean;
}

/** The host's half of a preload that holds model calls. */
export interface Preload {
  /** Runs before each prompt. It gets the connection if the turn has a budget, and its steps are held. */
  begin?(rpc: JsonRpc | undefined): Promise<void>;
  /** Whether the call that is held with these parameters is the first of a run, which the agent may have begun by itself. */
  opensRun?(params: unknown): boolean;
  /** The usage that is still to be counted when a call is held with these parameters. It never rejects. */
  usageAt?(params: unknown): Promise<AgentEvent[]>;
  /** The output of the hook that holds a call, which explains what the agent has refused by itself. It never rejects. */
  explain?(params: unknown, whyRefused: AgentTurn['whyRefused']): Promise<object>;
}

/** The meaning of one of an agent's own notifications. */
export interface Extension {
  /** A `usage` among them counts only what was used since the last. */
  events: AgentEvent[];
  /** Why the model's latest step ended, in its API's word, for an agent that reports every end as a good one. */
  stopReason?: string;
  /** With `ended`: the whole answer, if it came in several messages. */
  text?: string;
  /** With `ended`: why the run failed, which outranks what the agent's reply says of it. */
  failed?: ReinsError;
  /** The agent's ids of messages that it takes back. */
  replaced?: string[];
  /** Its id of a message that the model has finished, which a failure then does not void. */
  whole?: string;
  /** A failure that the agent would go on retrying. The turn is stopped, and fails with this. */
  hopeless?: ReinsError;
  /** What an MCP server gave beside its text, ahead of the update that completes the call. */
  extras?: McpExtras;
  /** Set when the agent starts to work, for a prompt or by itself. */
  began?: boolean;
  /** Set when it stops: what it would have replied to a prompt, or the `RpcError` of its refusal. */
  ended?: object;
  /** How many tasks now run in the background. */
  tasks?: number;
}

/** The parts of an MCP result that the protocol has no place for. */
export type McpExtras = Pick<AgentEventData['tool.completed'], 'toolCallId' | 'structuredContent' | '_meta'>;
