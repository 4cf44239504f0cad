import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { AgentTurn, Conversation, JsonSchema, Part } from '../../machines/contract/index.js';

const ResumeState = z.object({ answerSchema: z.record(z.string(), z.unknown()) });

/**
 * The schema that a conversation's model requests carry. It lies at their start, so a change has the model read the whole
 * conversation again at the full price. An adapter saves `current` in its resume state, as `answerSchema`.
 */
export class AnswerSchema {
  #current?: JsonSchema;
  #isNew: boolean;
  readonly #save: () => void;

  constructor(resume: Conversation | undefined, save: () => void) {
    this.#current = ResumeState.safeParse(resume?.state).data?.answerSchema;
    this.#isNew = resume === undefined;
    this.#save = save;
  }

  get current(): JsonSchema | undefined {
    return this.#current;
  }

  /** Whether requests can carry this schema without losing the prompt cache. */
  admits(schema: JsonSchema): boolean {
    return this.#isNew || isDeepStrictEqual(schema, this.#current);
  }

  /** Notes what the next request carries. */
  use(schema: JsonSchema | undefined): void {
    this.#isNew = false;
    if (isDeepStrictEqual(schema, this.#current)) return;
    this.#current = schema;
    this.#save();
  }
}

/** A turn's prompt for a model that is not given its schema in another way. A repair has the instructions already. */
export function withSchemaInWords({ parts, prompt, output }: AgentTurn): readonly Part[] {
  return output && !prompt.includes(output.instructions)
    ? [...parts, { type: 'text', text: output.instructions }]
    : parts;
}
