import type { ToolDefinition, ToolResult } from '../../../machines/contract/index.js';
import { ANSWER_TOOL, HOST_PREFIX, hostCallTitle } from './messages.js';
import type { Pi, Tool } from './pi-api.js';
import { QUESTION_TOOL } from './question-tool.js';

/** The tools that Reins adds to Pi. None needs the gate: they ask, answer, or go through the mode in the host. */
export class OwnTools {
  readonly #pi: Pi;
  readonly #title: string;
  /** Another extension can take a tool's name, but not the object that is its schema. */
  readonly #schemas = new WeakSet<object>();
  #answerSchema?: string;
  #expectsAnswer = false;

  constructor(pi: Pi, commandName: string) {
    this.#pi = pi;
    this.#title = hostCallTitle(commandName);
    this.#add(QUESTION_TOOL);
    // Pi would have the model correct an answer without end. The runtime asks only as often as the caller allows.
    pi.on('turn_end', ({ toolResults }, context) => {
      const refused = toolResults.some(({ toolName, isError }) => toolName === ANSWER_TOOL && isError);
      if (refused && this.#expectsAnswer) context.abort();
    });
  }

  /** Whether the tool with this schema is one of these. */
  has(parameters: object): boolean {
    return this.#schemas.has(parameters);
  }

  /** Offers a host tool. The adapter has seen the call begin, so its id says all. */
  addHostTool({ name, description, inputSchema }: ToolDefinition): void {
    this.#add({
      name: HOST_PREFIX + name,
      label: name,
      description,
      parameters: inputSchema,
      execute: async (id, _input, signal, _onUpdate, { ui }) => {
        const answer = await ui.input(this.#title, id, { signal });
        if (answer === undefined) throw new Error('The call was cancelled.');
        const { text, isError }: ToolResult = JSON.parse(answer);
        return { content: [{ type: 'text', text }], details: {}, isError };
      },
    });
  }

  /** Offers the tool that takes a typed answer. Once it is there it stays as it is, and refuses a call that is not asked for. */
  expectAnswer(schema: object | undefined, isAskedFor: boolean): void {
    this.#expectsAnswer = isAskedFor;
    if (!schema || JSON.stringify(schema) === this.#answerSchema) return;
    this.#add({
      name: ANSWER_TOOL,
      label: 'Answer',
      description:
        'Give your final answer, only if the latest prompt names this tool. This ends your turn, so call it last and by itself.',
      parameters: schema,
      exposure: 'model-only',
      execute: async () => {
        if (!this.#expectsAnswer) throw new Error('The latest prompt does not ask for this tool. Answer in text.');
        return { content: [{ type: 'text', text: 'Received.' }], details: {}, terminate: true };
      },
    });
    this.#answerSchema = JSON.stringify(schema);
  }

  #add<Input>(tool: Tool<Input>): void {
    this.#schemas.add(tool.parameters);
    this.#pi.registerTool(tool);
  }
}
