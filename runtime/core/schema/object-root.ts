import type { JsonSchema } from '../../../machines/contract/index.js';
import { isSchemaObject } from './subschemas.js';

// Agents take a schema only if its root is an object, so any other is carried in the property `value`.

/** Whether a schema can be a tool's input. */
export function hasObjectRoot(schema: JsonSchema): boolean {
  return schema.type === 'object' && !schema.anyOf && !schema.oneOf && !schema.allOf;
}

/** Anthropic also refuses a root that has a property with another name, such as `$schema`. */
function needsWrapper(schema: JsonSchema): boolean {
  return !hasObjectRoot(schema) || Object.keys(Object(schema.properties)).some((name) => !/^[\w.-]{1,64}$/.test(name));
}

/** A schema that only refers to one of its definitions, as zod makes of a named one, with that in its place. */
export function withoutRootRef(schema: JsonSchema): JsonSchema {
  const { $ref, allOf, definitions, $defs, ...rest } = schema;
  const sole = Array.isArray(allOf) && allOf.length === 1 && Object.keys(Object(allOf[0])).length === 1;
  const reference = allOf === undefined ? $ref : sole && !$ref && allOf[0].$ref;
  const [, section = '', name = ''] = /^#\/(definitions|\$defs)\/(.+)$/.exec(String(reference)) ?? [];
  const target: unknown = Object(schema[section])[name];
  // A copy of a schema that has an `$id` would be a second of that name.
  if (!isSchemaObject(target) || target.$id || Object.keys(rest).length > 0) return schema;
  return { ...target, [section]: schema[section] };
}

/** A schema whose root is an object. */
export function withObjectRoot(schema: JsonSchema): JsonSchema {
  if (!needsWrapper(schema)) return schema;
  // The root's `$id` is dropped, so what refers to it by that must do without.
  const own = `${String(schema.$id ?? '').replace(/#$/, '')}#`;
  const moved = (key: string, value: unknown): unknown =>
    key === '$ref' && typeof value === 'string'
      ? value.replace(own, '#').replace(/^#(?!\/(definitions|\$defs)\/)/, '#/properties/value')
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
  const wrapped = needsWrapper(schema) && typeof answer === 'object' && answer !== null && 'value' in answer;
  return wrapped && Object.keys(answer).length === 1 ? [answer.value, answer] : [answer];
}
