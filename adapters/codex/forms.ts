import { z } from 'zod';
import { type Answers, type Question, type QuestionAsk, ReinsError } from '../../machines/contract/index.js';
import { filledIn, optionalUnless } from '../shared/form-fields.js';
import { problemOf } from '../shared/plain-problem.js';

const Titled = z.array(z.object({ const: z.string(), title: z.string().optional() })).optional();
const Choices = z.object({ enum: z.array(z.string()).optional(), oneOf: Titled, anyOf: Titled });
const Field = Choices.extend({
  type: z.string().optional(),
  title: z.string().optional(),
  description: z.string().optional(),
  items: Choices.optional(),
}).catch({});
const Schema = z.object({ properties: z.record(z.string(), Field).catch({}), required: z.array(z.string()).catch([]) });

type Field = z.output<typeof Field>;

/** An MCP form as questions, and the way back from their answers to the form's content. */
interface Form {
  ask: QuestionAsk;
  /** Throws `invalid_response` if the answers do not fit the form. */
  fill(answers: Answers): object;
}

/** Each field is a question. A form with no field asks for consent. */
export function describeForm(message: string, schema: Record<string, unknown> | undefined): Form {
  const { properties, required } = Schema.parse(schema ?? {});
  const fields = Object.entries(properties);
  if (!schema || fields.length === 0) {
    const consent = { id: 'consent', text: message, options: [{ label: 'Accept' }], multiple: false, freeText: false };
    return { ask: { kind: 'question', questions: [consent], schema }, fill: () => ({}) };
  }
  const questions = fields.map(([id, field], index): Question => {
    const options = optionsOf(field);
    const label = [field.title ?? id, field.description].filter(Boolean).join(': ');
    const text = index === 0 ? `${message}\n${label}` : label;
    return { id, text, options, multiple: field.type === 'array', freeText: !options, ...optionalUnless(required, id) };
  });
  return {
    ask: { kind: 'question', questions, schema },
    fill(answers) {
      const given = filledIn(fields, answers);
      const content = Object.fromEntries(given.map(([id, field, texts]) => [id, typed(field, texts)]));
      const [issue] = z.fromJSONSchema(schema).safeParse(content, { reportInput: true }).error?.issues ?? [];
      if (!issue) return content;
      const id = String(issue.path[0] ?? 'The form');
      const fault = `${JSON.stringify(properties[id]?.title ?? id)} ${problemOf(issue)}`;
      throw new ReinsError('invalid_response', `${fault}. The request is still pending.`);
    },
  };
}

function optionsOf(field: Field): Question['options'] {
  if (field.type === 'boolean') return [{ label: 'true' }, { label: 'false' }];
  const { enum: values, oneOf, anyOf } = field.items ?? field;
  return (
    values?.map((label) => ({ label })) ??
    (oneOf ?? anyOf)?.map((one) => ({ label: one.const, description: one.title }))
  );
}

/** Text that is not of the field's type stays text, for the schema to refuse. */
function typed({ type }: Field, answers: string[]): unknown {
  const [text = ''] = answers;
  if (type === 'array') return answers;
  if (type === 'boolean' && /^(true|false)$/.test(text)) return text === 'true';
  return (type === 'number' || type === 'integer') && text.trim() !== '' ? Number(text) : text;
}
