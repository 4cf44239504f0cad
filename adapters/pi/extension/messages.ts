import type { JsonSchema, ToolDefinition } from '../../../machines/contract/index.js';

/** The key of the status in which the extension announces the name of its command. */
export const GREETING = 'reins';

/** The key of the status that gives Pi's version, which the RPC mode does not tell. */
export const VERSION_STATUS = 'reins-version';

/** The key of the status that lists the tools that Pi has started with. */
export const TOOLS_STATUS = 'reins-tools';

/** The key of the status that ends the wait for MCP servers. It gives the fault of each that is not connected, by name. */
export const MCP_STATUS = 'reins-mcp';

/** The tool by which the model gives a typed answer. */
export const ANSWER_TOOL = 'reins_answer';

/** Goes before the name of a host tool, so that one called `read` does not replace Pi's. */
export const HOST_PREFIX = 'host_';

/** The title of the `input` dialog that has the id of a host tool's call, and waits for its `ToolResult`. */
export function hostCallTitle(commandName: string): string {
  return `${commandName}-host`;
}

/** The title of the `input` dialog that holds the next model call until it is answered. */
export function stepTitle(commandName: string): string {
  return `${commandName}-step`;
}

/** From the adapter, in a file: what has to be known while Pi loads. */
export interface Setup {
  mcp?: McpSetup;
  /** Where the session's long output is kept. */
  outputFolder: string;
  /** By name, the file that the model is told to read for a skill. */
  skillFiles: Record<string, string>;
  /** The value that `JITI_FS_CACHE` would have had without us. */
  compileCache?: string;
}

/** The MCP servers to connect. */
export interface McpSetup {
  /** The session's own, in Pi's form. They replace any of the same name in the files. */
  servers: Record<string, object>;
  usersFile?: string;
  projectFile?: string;
  /** How long after Pi's start to wait for the session's own. Pi's clock may differ from the host's. */
  waitMs: number;
}

/** What prompts run on. */
export interface Selection {
  provider: string;
  id: string;
  thinking: string;
}

/** From the adapter, as the text of the extension's command: all that the next prompt needs. */
export interface Preparation extends Selection {
  apiKey?: string;
  /** Whether no other model may be used, as only this one's route is checked. */
  pinned: boolean;
  /** They are added to those that Pi has. */
  hostTools?: readonly ToolDefinition[];
  /** That of the tool for typed answers, if it is on offer. */
  answerSchema?: JsonSchema;
  /** Whether this prompt asks for a call of that tool. */
  usesAnswerTool?: boolean;
  /** Whether the adapter is asked between model calls. */
  holdsSteps?: boolean;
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

/** The answer to a `Preparation`, as a status under the command's name. */
export type Report =
  /** `leafId` is the id of the conversation's last entry. */
  | { route: Route; takesImages: boolean; leafId?: string | null }
  | { refused: 'model' | 'auth' | 'protocol'; reason: string };

/** From the extension, as an `input` dialog under the command's name: a call that waits for its `Verdict`. */
export interface ToolCall {
  toolCallId: string;
  tool: string;
  input: object;
  /** False for an extension's tool, even if it has taken the name of one of Pi's. */
  builtIn: boolean;
}

/** The files whose matches a search must not show: regular expressions for their paths, and the folder that it searches. */
export interface Hidden {
  root: string;
  patterns: string[];
}

/** The answer to a `ToolCall`. */
export type Verdict = { allow: true; hidden?: Hidden } | { allow: false; reason?: string };
