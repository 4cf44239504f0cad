import type { Answers, Question } from '../../machines/contract/index.js';
import { filledIn, optionalUnless } from '../shared/form-fields.js';
import type { FormField, FormRequest } from './frames.js';

/** A form as questions, and the way back from their answers to its content. */
interface Form {
  questions: Question[];
  fill(answers: Answers): Record<string, unknown>;
}

interface Choice {
  label: string;
  description?: string;
  value: string | boolean;
}

const YES_NO: Choice[] = [
  { label: 'Yes', value: true },
  { label: 'No', value: false },
];

/** Reads a form. A field `x_custom` beside a field `x` is taken for the place of x's own words. */
export function readForm({ message, requestedSchema: { properties, required } }: FormRequest): Form {
  const isCustom = (id: string): boolean => id.endsWith('_custom') && Object.hasOwn(properties, id.slice(0, -7));
  const fields = Object.entries(properties).filter(([id]) => !isCustom(id));
  const questions = fields.map(([id, field]): Question => {
    const options = choicesOf(field)?.map(({ label, description }) => ({ label, description }));
    const own = field.description ?? field.title ?? id;
    return {
      id,
      text: fields.length > 1 ? `${message}\n${own}` : [message, field.description ?? []].flat().join('\n'),
      options,
      multiple: field.type === 'array',
      freeText: !options || Object.hasOwn(properties, `${id}_custom`),
      ...optionalUnless(required, id),
    };
  });
  const fill = (answers: Answers): Record<string, unknown> =>
    Object.fromEntries(filledIn(fields, answers).flatMap((filled) => entriesOf(...filled)));
  return { questions, fill };
}

function choicesOf(field: FormField): Choice[] | undefined {
  if (field.type === 'boolean') return YES_NO;
  const { oneOf, anyOf, enum: values } = field.items ?? field;
  return (
    (oneOf ?? anyOf)?.map(({ const: value, title = value, description }) => ({ label: title, description, value })) ??
    values?.map((value) => ({ label: value, value }))
  );
}

function entriesOf(id: string, field: FormField, given: string[]): [string, unknown][] {
  const choices = choicesOf(field);
  const isNumber = field.type === 'number' || field.type === 'integer';
  const values = choices
    ? choices.filter(({ label }) => given.includes(label)).map(({ value }) => value)
    : given.map((text) => (isNumber && Number.isFinite(Number(text)) ? Number(text) : text));
  const ownWords = given.filter((text) => choices?.every(({ label }) => label !== text));
  return [
    [id, field.type === 'array' ? values : values[0]],
    [`${id}_custom`, ownWords.join(', ') || undefined],
  ];
}
