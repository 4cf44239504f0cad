// What a session or a turn can be given, in words that are the same for every agent.

/** A JSON Schema, as plain data. */
export type JsonSchema = Record<string, unknown>;

/** The image formats that model services take. */
export const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'] as const;

/** A piece of a prompt. An image's `data` is base64. */
export type Part =
  { type: 'text'; text: string } | { type: 'image'; mediaType: (typeof IMAGE_TYPES)[number]; data: string };

/** An MCP server of one session. Any of its fields may hold a secret. */
export type McpServer =
  | { type: 'stdio'; command: string; args: string[]; env: Record<string, string> }
  | { type: 'http'; url: string; headers: Record<string, string> };

/** The name of the MCP server that carries host tools, where an agent needs one. No server of a caller has it. */
export const HOST_TOOL_SERVER = 'reins';

/** A host tool, as the model is told of it. */
export interface ToolDefinition {
  name: string;
  description: string;
  /** Its root is an object. */
  inputSchema: JsonSchema;
  readOnly: boolean;
}

/** The model's call of a host tool. */
export interface ToolCall {
  name: string;
  input: unknown;
  toolCallId?: string;
  parentToolCallId?: string;
  /** Aborts if the agent gives the call up. */
  signal?: AbortSignal;
}

/** What the model gets back from a host tool. */
export interface ToolResult {
  text: string;
  isError: boolean;
}

/** A skill that has been checked. */
export interface Skill {
  /** Lower-case letters, digits and dashes. */
  name: string;
  description: string;
  /** The real path of the folder that holds its SKILL.md and supporting files. */
  folder: string;
  /** Its SKILL.md with clean front matter, whatever form the file has. */
  text: string;
}

/** A model that an agent offers. */
export interface ModelInfo {
  /** A value for the `model` option. */
  id: string;
  label?: string;
  isDefault?: boolean;
}
