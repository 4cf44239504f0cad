import type { JsonSchema } from '../../../machines/contract/index.js';

// Agents take a schema only if its root is an object, so any other is carried in the property `value`.

/** Whether a schema goes to an agent as it is. */
export function hasObjectRoot(schema: JsonSchema): boolean {
  return schema.type === 'object' && !schema.anyOf && !schema.oneOf && !schema.allOf;
}

/** A schema that only refers to one of its definitions, as zod makes of a named one, with that in its place. */
export function withoutRootRef(schema: JsonSchema): JsonSchema {
  const { $ref, allOf, definitions, $defs, ...rest } = schema;
  const sole = Array.isArray(allOf) && allOf.length === 1 && Object.keys(Object(allOf[0])).length === 1;
  const reference = allOf === undefined ? $ref : sole && !$ref && allOf[0].$ref;
  const [, section = '', name = ''] = /^#\/(definitions|\$defs)\/(.+)$/.exec(String(reference)) ?? [];
  const target: unknown = Object(schema[section])[name];
  if (typeof target !== 'object' || Object.keys(rest).length > 0) return schema;
  return { ...target, [section]: schema[section] };
}

/** A schema whose root is an object. */
export function withObjectRoot(schema: JsonSchema): JsonSchema {
  if (hasObjectRoot(schema)) return schema;
  const moved = (key: string, value: unknown): unknown =>
    key === '$ref' && typeof value === 'string'
      ? value.replace(/^#(?!\/(definitions|\$defs)\/)/, '#/properties/value')
      : value;
  const { definitions, $defs, $id: _, ...value } = JSON.parse(JSON.stringify(schema, moved));
  return {
    type: 'object',
    properties: { value },
    required: ['value'],
    additionalProperties: false,
    ...(definitions && { definitions }),
    ...($defs && { $defs }),
  };
}

/** What an answer may stand for: the value inside a wrapper that we asked for, and the answer itself. */
export function readingsOf(answer: unknown, schema: JsonSchema): unknown[] {
  const wrapped = !hasObjectRoot(schema) && typeof answer === 'object' && answer !== null && 'value' in answer;
  return wrapped && Object.keys(answer).length === 1 ? [answer.value, answer] : [answer];
}
