import type { JsonSchema } from '../../../machines/contract/index.js';

/** The keywords that hold schemas for references to use. */
export const DEFINITIONS = ['definitions', '$defs'];

/** The keywords whose value maps names to schemas. */
export const SCHEMA_MAPS = ['properties', 'patternProperties', 'dependencies', 'dependentSchemas', ...DEFINITIONS];

/** The keywords whose value is a schema, or a list of them. */
export const APPLICATORS =
  `allOf anyOf oneOf not if then else items prefixItems additionalItems unevaluatedItems contains
  additionalProperties unevaluatedProperties propertyNames`.split(/\s+/);

/** Whether a value is a schema that has keywords, as `true` and `false` do not. */
export function isSchemaObject(value: unknown): value is JsonSchema {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A schema and all within it, parents first. One may be changed as it is visited. Data, as in `enum`, is not entered. */
export function* schemasIn(schema: JsonSchema, skipped: readonly string[] = []): Generator<JsonSchema> {
  yield schema;
  for (const [keyword, value] of Object.entries(schema)) {
    if (skipped.includes(keyword)) continue;
    const named = SCHEMA_MAPS.includes(keyword) ? Object.values(Object(value)) : [];
    const children = APPLICATORS.includes(keyword) ? [value].flat() : named;
    for (const child of children.filter(isSchemaObject)) yield* schemasIn(child, skipped);
  }
}
