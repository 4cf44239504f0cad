import { z } from 'zod';
import { ReinsError, type ToolDefinition } from '../../../machines/contract/index.js';
import { callback, parse } from '../options/parse.js';
import { timeout } from '../options/session-options.js';
import { compileSchema, type Schema, type SchemaSource, schemaSource } from '../schema/compile-schema.js';
import { nativeSchema } from '../schema/native-schema.js';
import { hasObjectRoot } from '../schema/object-root.js';

/** Who is calling a host tool. */
export interface ToolContext {
  sessionId: string;
  turnId: string;
  agent: string;
  cwd: string;
  threadId?: string;
  owner?: string;
  org?: string;
  /** The session's. */
  metadata?: Record<string, unknown>;
  /** Aborts at the tool's timeout, and when the turn is stopped. */
  signal: AbortSignal;
}

/** A function of yours that an agent can call. */
export interface Tool<Input = unknown> {
  /** Tells the model what it does and when to use it. */
  description: string;
  /** The schema of its input, which must describe an object. Default: no input. */
  input?: SchemaSource<Input> | undefined;
  /** Does the work, and returns text or JSON data. If it throws, the model is told the error's message. */
  run(input: Input, context: ToolContext): unknown;
  /** Whether it runs without asking in every permission mode. Default: `false`. */
  readOnly?: boolean | undefined;
  /** How long one call may take, in milliseconds. Default: 300 000. */
  timeoutMs?: number | undefined;
}

/** A tool that is ready to be offered. */
export interface HostTool extends Pick<Tool, 'run'> {
  definition: ToolDefinition;
  schema: Schema;
  timeoutMs: number;
}

/** Checks a tool's name. It has to fit, behind an agent's prefix, in the 64 characters that model services allow. */
export const toolName = z.string().regex(/^[a-zA-Z][\w-]{0,47}$/);

/** Checks a `Tool`. */
export const toolShape = z.strictObject({
  description: z.string().regex(/\S/, 'expected some text'),
  input: schemaSource.optional(),
  run: callback<Tool['run']>(),
  readOnly: z.boolean().optional(),
  timeoutMs: timeout.optional(),
});

/**
 * Declares a host tool for the `tools` option of `createRuntime`, and types its input.
 *
 * @example
 * ```ts
 * import { createRuntime, tool } from 'agent-reins';
 * import { z } from 'zod';
 *
 * const add = tool({
 *   description: 'Adds two numbers',
 *   input: z.object({ a: z.number(), b: z.number() }),
 *   readOnly: true,
 *   run: ({ a, b }) => String(a + b),
 * });
 * const runtime = await createRuntime({ tools: { add } });
 * await runtime.run('What is 17 + 25?', { agent: 'claude', tools: ['add'] });
 * ```
 */
export function tool<Input = unknown>(options: Tool<Input>): Tool<Input> {
  return parse(toolShape, options, 'tool') as Tool<Input>;
}

/** Compiles a tool's schema. */
export async function compileTool(name: string, tool: Tool): Promise<HostTool> {
  const { description, input = z.object({}), run, readOnly = false, timeoutMs = 300_000 } = tool;
  const schema = await compileSchema(input, `"tools.${name}.input"`);
  if (!hasObjectRoot(schema.json)) {
    throw new ReinsError(
      'invalid_options',
      `"tools.${name}.input" must describe an object, as a model's tool input is one.`,
    );
  }
  const inputSchema = { properties: {}, ...nativeSchema(schema.json) };
  return { definition: { name, description, inputSchema, readOnly }, schema, run, timeoutMs };
}
