import type { Adapter, AgentSettings } from '../../machines/adapter.js';
import type { ErrorCode, ReinsError } from '../../machines/errors.js';
import type { AgentEvent } from '../../machines/events.js';
import type { ProcessHost, ProcessSpec } from '../../machines/process.js';
import type { Failure } from '../failures.js';
import type { RpcError } from '../json-rpc.js';
import type { ToolCall } from './frames.js';
import type { ToolUse } from './tool-use.js';

/** One kind of ACP agent: an adapter, less the protocol. */
export interface Preset<Native> extends Omit<Adapter<Native>, 'open'> {
  /** Prepares what a session's process needs. */
  prepare(settings: AgentSettings<Native>, host: ProcessHost): Promise<Launch>;
}

/** How to start one agent and open its session. */
export interface Launch extends Pick<ProcessSpec, 'command' | 'args' | 'env'> {
  dialect: Dialect;
  /** The native mode to put the session in. */
  mode?: string;
  /** Whether the agent may read and write the workspace through us. */
  serveFiles?: boolean;
  /** More parameters for the call that opens the session. */
  sessionParams?: object;
  /** Refuses the opened session by throwing, before any prompt. */
  verify?(): Promise<void>;
}

/** What an agent says in its own way, where the protocol leaves that open. */
export interface Dialect {
  /** The agent's name in messages. */
  label: string;
  failure: Failure;
  /** What a tool call would do. The default goes by its kind and locations. */
  describe?(call: ToolCall): ToolUse;
  /** Whether a call needs no approval because all that it does is asked about in turn. */
  isHarmless?(call: ToolCall): boolean;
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
}

/** The meaning of one of an agent's own notifications. */
export interface Extension {
  events: AgentEvent[];
  /** A failure that the agent would go on retrying. The turn is stopped, and fails with this. */
  hopeless?: ReinsError;
}
