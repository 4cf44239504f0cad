import type { AgentTurn, PermissionMode } from '../../machines/contract/index.js';
import type { ToolNamer } from './mcp-servers.js';
import type { Policy } from './sandbox.js';
import type { StrictSchema } from './strict-schema.js';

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

/** A turn's prompt as the `input` of `turn/start`. A schema that Codex cannot take is asked for in words. */
export function inputOf({ parts, prompt, output }: AgentTurn, strict: StrictSchema | undefined): object[] {
  const input = parts.map((part) =>
    part.type === 'text' ? part : { type: 'image', url: `data:${part.mediaType};base64,${part.data}` },
  );
  const unsaid = output && !strict && !prompt.includes(output.instructions);
  return unsaid ? [...input, { type: 'text', text: output.instructions }] : input;
}
