import { isDeepStrictEqual } from 'node:util';
import {
  type AgentHost,
  type AgentTurn,
  type Connection,
  HOST_TOOL_SERVER,
  type JsonSchema,
  type ModelInfo,
  ReinsError,
} from '../../machines/contract/index.js';
import { type AnswerSchema, withSchemaInWords } from '../shared/answer-schema.js';
import { serverStatus } from './mcp-servers.js';
import type { Started } from './start.js';

/** Starts another process on the session's conversation. */
export type Restart = (schema: JsonSchema | undefined) => Promise<Started>;

/** A session's Claude Code. A process keeps the schema that it starts with, and demands it of every turn, so a change takes a new one. */
export class ClaudeConnection implements Connection {
  readonly #host: Pick<AgentHost, 'lost'>;
  readonly #background: boolean;
  readonly #restart: Restart;
  readonly #answers: AnswerSchema;
  #current: Started;
  #replaced?: Started;
  #schema?: JsonSchema;

  constructor(
    first: Started,
    restart: Restart,
    answers: AnswerSchema,
    background: boolean,
    host: Pick<AgentHost, 'lost'>,
  ) {
    this.#host = host;
    this.#background = background;
    this.#restart = restart;
    this.#answers = answers;
    this.#current = this.#watch(first);
  }

  async prompt(turn: AgentTurn): Promise<void> {
    const { output } = turn;
    const schema = output && (await this.#canUse(output.schema)) ? output.schema : undefined;
    if (!isDeepStrictEqual(schema, this.#schema)) await this.#switchTo(schema);
    this.#answers.use(schema);
    await this.#current.claude.prompt(turn, schema ? turn.parts : withSchemaInWords(turn));
  }

  steer(text: string): Promise<void> {
    return this.#current.claude.steer(text);
  }

  cancel(): Promise<void> {
    return this.#current.claude.cancel();
  }

  async models(): Promise<ModelInfo[]> {
    return this.#current.models;
  }

  resolveModel(name = this.#current.model): string {
    return this.#current.fullNames.get(name) ?? name;
  }

  hasBackgroundWork(): boolean {
    return this.#current.claude.hasBackgroundWork;
  }

  /** At the end of its input alone, Claude Code would finish the turn, tools and all. */
  close(): Promise<void> {
    return this.cancel();
  }

  /** A restart would end background work, and lose whatever an MCP server holds. */
  async #canUse(schema: JsonSchema): Promise<boolean> {
    if (isDeepStrictEqual(schema, this.#schema)) return true;
    if (this.#background || !this.#answers.admits(schema) || !(await isStrictDraft7(schema))) return false;
    const servers = await serverStatus(this.#current.channel);
    return [...servers.keys()].every((name) => name === HOST_TOOL_SERVER);
  }

  async #switchTo(schema: JsonSchema | undefined): Promise<void> {
    this.#replaced = this.#current;
    await this.#replaced.close();
    try {
      this.#current = this.#watch(await this.#restart(schema));
      this.#schema = schema;
    } catch (cause) {
      const error = ReinsError.wrap(cause, 'launch_failed', 'Claude Code could not be restarted for this schema');
      this.#host.lost(error);
      throw error;
    }
  }

  #watch(started: Started): Started {
    void started.lost.then((error) => started === this.#replaced || this.#host.lost(error));
    return started;
  }
}

/** Claude Code drops any other schema without a word. */
async function isStrictDraft7(schema: JsonSchema): Promise<boolean> {
  const { Ajv } = await import('ajv');
  try {
    new Ajv({ validateFormats: false, logger: false }).compile(schema);
    return true;
  } catch {
    return false;
  }
}
