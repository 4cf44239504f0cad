import type { Tool } from './pi-api.js';

/** Lets the model ask a person, which none of Pi's own tools does. */
export const QUESTION_TOOL: Tool<{ question: string; options?: string[] }> = {
  name: 'reins_question',
  label: 'Question',
  description: 'Ask the user one question and wait for the answer. Use it only for what you cannot find out yourself.',
  parameters: {
    type: 'object',
    properties: {
      question: { type: 'string' },
      options: { type: 'array', items: { type: 'string' }, description: 'The choices. Leave out for a free answer.' },
    },
    required: ['question'],
  },
  async execute(_id, { question, options = [] }, signal, _onUpdate, { ui }) {
    const answer = await (options.length > 0
      ? ui.select(question, options, { signal })
      : ui.input(question, undefined, { signal }));
    const text = answer === undefined ? 'The user did not answer.' : `The user answered: ${answer}`;
    return { content: [{ type: 'text', text }], details: {} };
  },
};
