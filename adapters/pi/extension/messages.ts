/** The key of the status in which the extension announces the name of its command. */
export const GREETING = 'reins';

/** From the adapter, as the text of that command: what the next prompt is to run on. */
export interface Selection {
  provider: string;
  id: string;
  thinking: string;
  apiKey?: string;
}

/** Where a model call would go, and who would pay for it. It holds no secret. */
export interface Route {
  baseUrl: string;
  credential: 'caller' | 'oauth' | 'other';
  /** The names of configured headers that carry some other credential. */
  foreignHeaders: string[];
  /** Whether an extension has redefined the provider. */
  redefined: boolean;
}

/** The answer to a `Selection`, as a status under the command's name. */
export type Report = { route: Route } | { refused: 'model' | 'auth' | 'protocol'; reason: string };

/** From the extension, as an `input` dialog under the command's name: a call that waits for its `Verdict`. */
export interface ToolCall {
  toolCallId: string;
  tool: string;
  input: object;
  /** False for an extension's tool, even if it has taken the name of one of Pi's. */
  builtIn: boolean;
}

/** The answer to a `ToolCall`. */
export type Verdict = { allow: true } | { allow: false; reason?: string };
