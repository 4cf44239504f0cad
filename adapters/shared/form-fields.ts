import type { Answers, Question } from '../../machines/contract/index.js';

/** The mark of a form's field that its schema does not require. */
export function optionalUnless(required: string[], id: string): Pick<Question, 'optional'> {
  return required.includes(id) ? {} : { optional: true };
}

/** The fields that have been filled in, each with its answers. */
export function filledIn<Field>(fields: [string, Field][], answers: Answers): [string, Field, string[]][] {
  return fields.flatMap(([id, field]) => (Object.hasOwn(answers, id) ? [[id, field, [answers[id] ?? []].flat()]] : []));
}
