import type { JsonSchema } from '../../../machines/contract/index.js';
import { schemasIn } from './subschemas.js';

/**
 * An object's schema as model services take it for a tool's input, where one that they refuse fails the whole request.
 * It may allow more than the original, which is what judges the value.
 */
export function nativeSchema(original: JsonSchema): JsonSchema {
  // OpenAI refuses these at the root.
  const { not: _not, enum: _enum, ...root } = structuredClone(original);
  for (const schema of [...schemasIn(root)]) {
    delete schema.$schema;
    if (typeof schema.$ref === 'string') schema.$ref = schema.$ref.replace(/\/items(?=\/\d+(\/|$))/g, '/prefixItems');
    spellTuple(schema);
    describeFraction(schema);
    // OpenAI refuses an array without `items`.
    if ([schema.type].flat().includes('array')) schema.items ??= {};
  }
  return root;
}

/** An agent that checks by dividing floats finds that 19.99 is no multiple of 0.01. */
function describeFraction(schema: JsonSchema): void {
  if (schema.multipleOf === undefined || Number.isInteger(schema.multipleOf)) return;
  schema.description = [schema.description, `A multiple of ${schema.multipleOf}.`].filter(Boolean).join('\n');
  delete schema.multipleOf;
}

/** Anthropic takes only the tuples of 2020-12. Agents may read them as draft 7, so `items` must allow every position. */
function spellTuple(schema: JsonSchema): void {
  const { items, prefixItems, additionalItems } = schema;
  const [positions, rest = true] = Array.isArray(items) ? [items, additionalItems] : [prefixItems, items];
  if (!Array.isArray(positions)) return;
  delete schema.additionalItems;
  schema.prefixItems = positions;
  schema.items = rest === true ? {} : { anyOf: rest === false ? positions : [...positions, rest] };
  if (rest === false) schema.maxItems ??= positions.length;
}
