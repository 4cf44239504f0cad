import {
  type AgentTurn,
  nestsTooDeep,
  type OutcomeData,
  ReinsError,
  TOO_DEEP,
} from '../../../machines/contract/index.js';
import type { Schema } from '../schema/compile-schema.js';
import { extractJson } from '../schema/extract-json.js';
import { nativeSchema } from '../schema/native-schema.js';
import { readingsOf, withObjectRoot } from '../schema/object-root.js';

const QUOTED_CHARACTERS = 240;

/** The judgement of one answer. A misfit has both the prompt that would repair it and the error that would end its turn. */
type Judgement =
  { fits: Required<Pick<OutcomeData, 'output' | 'outputSource'>> } | { repair: string; error: ReinsError };

/** A turn's demand for an answer that fits a schema. */
export class TypedOutput {
  readonly #schema: Schema;

  constructor(schema: Schema) {
    this.#schema = schema;
  }

  /** What an adapter with native support is given. */
  get request(): NonNullable<AgentTurn['output']> {
    return { schema: nativeSchema(withObjectRoot(this.#schema.json)), instructions: this.instructions };
  }

  /** What asks any model for the answer. */
  get instructions(): string {
    const schema = JSON.stringify(this.#schema.json);
    return `When you have finished, make your last message one JSON value and nothing else. It must fit this JSON Schema:\n${schema}`;
  }

  /** Judges the agent's own value if it gave one, and otherwise the JSON in its text. */
  async judge(text: string, native: unknown, attempt: number): Promise<Judgement> {
    const outputSource = native === undefined ? 'extracted' : 'native';
    const answers = native === undefined ? extractJson(text) : [native];
    let issues: string[] | undefined;
    for (const output of answers.flatMap((answer) => readingsOf(answer, this.#schema.json))) {
      const result = await this.#schema.validate(output);
      if ('value' in result) return { fits: { output, outputSource } };
      issues ??= result.issues;
    }
    const faults = (issues ?? ['It holds no JSON value.']).map((issue) => `\n- ${issue}`).join('');
    const repair = `Your answer does not fit the schema:${faults}\nDo no more work. Give the corrected answer.`;
    const last = native === undefined ? text : nestsTooDeep(native) ? TOO_DEEP : JSON.stringify(native);
    const quote =
      last.length > 2 * QUOTED_CHARACTERS
        ? `${last.slice(0, QUOTED_CHARACTERS)}…${last.slice(-QUOTED_CHARACTERS)}`
        : last;
    const message = `The answer did not fit the schema in ${attempt} attempt(s):${faults}\nThe last was ${JSON.stringify(quote)}`;
    return { repair, error: new ReinsError('invalid_output', message, { uncertain: true, text: last }) };
  }
}
