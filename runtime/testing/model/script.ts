/** Text in one piece, or in the pieces that a stream delivers. A promise among them holds the stream until it settles. */
export type ScriptedText = string | readonly (string | PromiseLike<unknown>)[];

/** A call of one of the agent's tools, under the agent's own name for it. */
export interface ScriptedToolCall {
  name: string;
  input: unknown;
  /** Generated unless given. */
  id?: string;
}

/** The token counts of one reply. */
export interface ScriptedUsage {
  /** All input, cached tokens included. */
  inputTokens: number;
  outputTokens: number;
  cachedInputTokens: number;
}

/** The failures of a model service. Each protocol gives them its own status, headers and body. */
export type ScriptedErrorKind =
  | 'auth'
  | 'rate_limit'
  | 'usage_limit'
  | 'overloaded'
  | 'no_credit'
  | 'spend_cap'
  | 'policy'
  | 'too_large'
  | 'unknown_model'
  | 'prompt_too_long'
  | 'invalid_request'
  | 'server';

/** A refused request. */
export interface ScriptedError {
  /** Why the service refuses. */
  kind: ScriptedErrorKind;
  /** Replaces the kind's usual status. */
  status?: number;
  /** Replaces the kind's usual words. */
  message?: string;
  /** When a rate or usage limit lifts, in milliseconds since the epoch. */
  resetsAt?: number;
  headers?: Record<string, string>;
}

/** What the model writes in one step: thinking, then text, then tool calls. */
export interface ScriptedMessage {
  /** The model's reasoning. Default: none. */
  thinking?: ScriptedText;
  /** The answer. In a list of pieces, a promise holds the stream until it settles. Default: none. */
  text?: ScriptedText;
  /** The tools that the model calls. Default: none. */
  toolCalls?: readonly ScriptedToolCall[];
  /** Defaults to 10 tokens in, 5 out and none cached. */
  usage?: Partial<ScriptedUsage>;
  /** The pause before each piece of thinking or text. */
  paceMs?: number;
  /** Why the model stops, if not of its own accord: at the limit of its output, or because it refuses or is filtered. */
  stop?: 'output_limit' | 'refusal';
  /** Leaves the last part unfinished: `cut` drops the connection and `hang` keeps it open for ever. */
  end?: 'cut' | 'hang';
  headers?: Record<string, string>;
}

/** The answer to one request. A string is a message with that text, and `{ hang: true }` never answers. */
export type ScriptedReply = string | ScriptedMessage | { error: ScriptedError } | { hang: true };

/** Replies that are used in order, or a function that chooses each one. */
export type Script = readonly ScriptedReply[] | ((request: ModelRequest) => ScriptedReply | Promise<ScriptedReply>);

/** What a tool gave back to the model. */
export interface ModelToolResult {
  toolCallId: string;
  text: string;
  isError: boolean;
}

/** A request for a model step, in words that are the same for every protocol. */
export interface ModelRequest {
  model: string;
  /** All system text, wherever the protocol puts it. */
  system: string;
  /** The text of the conversation so far. An agent may add text of its own to the user's. */
  messages: { role: 'user' | 'assistant'; text: string }[];
  /** The names of the tools on offer. */
  tools: string[];
  /** The results that came after the model's last message. */
  toolResults: ModelToolResult[];
  /** The host that it was addressed to, such as `api.anthropic.com`. */
  host: string;
  /** The key or token that was sent. */
  credential?: string;
  /** The parsed body, as the protocol has it. */
  body: unknown;
}
