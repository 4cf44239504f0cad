import type { AgentTurn, PermissionMode } from '../../machines/contract/index.js';
import { type AnswerSchema, withSchemaInWords } from '../shared/answer-schema.js';
import type { ToolNamer } from './mcp-servers.js';
import type { Policy } from './sandbox.js';
import { type StrictSchema, strictSchema } from './strict-schema.js';

/** A loaded thread, and what its turns run with unless they say otherwise. */
export interface Thread {
  id: string;
  cwd: string;
  model: string;
  effort?: string | null;
  /** How far Codex's clock is ahead of UTC, in milliseconds. */
  utcOffset: number;
  policy(mode: PermissionMode): Policy;
  nameTool: ToolNamer;
  answers: AnswerSchema;
}

/** To have the model read this many tokens again costs a few cents, which strict mode is worth. */
const SHORT_CONVERSATION = 20_000;

/** The schema that a turn's requests carry in strict mode, if any. `contextTokens` is the conversation's size, if it is known. */
export function chooseSchema(
  { answers }: Thread,
  { output }: AgentTurn,
  contextTokens = Infinity,
): StrictSchema | undefined {
  const isCheap = output && (answers.admits(output.schema) || contextTokens < SHORT_CONVERSATION);
  const strict = isCheap ? strictSchema(output.schema) : undefined;
  answers.use(strict && output?.schema);
  return strict;
}

/** The settings of `turn/start`. Most last for later runs, so each run sends them all. */
export function runSettings(thread: Thread, turn: AgentTurn, strict: StrictSchema | undefined): object {
  const { model = thread.model, providerOptions, permissions } = turn;
  // Only in this form can the effort go back to the model's own.
  const settings = { model, reasoning_effort: providerOptions?.effort ?? thread.effort ?? null };
  return {
    threadId: thread.id,
    collaborationMode: { mode: 'default', settings },
    additionalContext: providerOptions?.additionalContext ?? {},
    outputSchema: strict?.schema,
    ...thread.policy(permissions),
  };
}

/** A turn's prompt as the `input` of `turn/start`. A schema that Codex is not given is asked for in words. */
export function inputOf(turn: AgentTurn, strict: StrictSchema | undefined): object[] {
  return (strict ? turn.parts : withSchemaInWords(turn)).map((part) =>
    part.type === 'text' ? part : { type: 'image', url: `data:${part.mediaType};base64,${part.data}` },
  );
}
