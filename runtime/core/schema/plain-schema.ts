import type { JsonSchema } from '../../../machines/contract/index.js';
import { isSchemaObject, schemasIn } from './subschemas.js';

/** The parts of an OpenAPI document, which a schema may bring along for its references. */
const DOCUMENT = /^(openapi|swagger|info|jsonSchemaDialect|servers|paths|webhooks|components|security|tags)$/;
/** What OpenAPI adds for code generators. */
const FOR_GENERATORS = ['discriminator', 'xml', 'externalDocs'];

/** A copy without `$schema`, in which the spellings of OpenAPI and draft 4 are those of later JSON Schema. */
export function plainSchema(source: JsonSchema): JsonSchema {
  const { $schema, ...root } = structuredClone(source);
  if (root.components || root.openapi || root.swagger) adoptComponents(root);
  const isDraft4 = /draft-04/.test(String($schema));
  for (const schema of schemasIn(root)) {
    for (const keyword of FOR_GENERATORS) delete schema[keyword];
    if (typeof schema.id === 'string') {
      if (isDraft4) schema.$id ??= schema.id;
      delete schema.id;
    }
    spellBound(schema, 'exclusiveMinimum', 'minimum');
    spellBound(schema, 'exclusiveMaximum', 'maximum');
    spellNullable(schema);
  }
  return root;
}

/** Moves what the schema uses of a document into `$defs`. The rest would only fill the model's context. */
function adoptComponents(root: JsonSchema): void {
  const document = { ...root };
  for (const key of Object.keys(root)) if (DOCUMENT.test(key)) delete root[key];
  const $defs: JsonSchema = { ...Object(root.$defs) };
  const names = new Map<string, string>();
  const pending = [root];
  for (const next of pending) {
    for (const schema of schemasIn(next)) {
      const pointer = String(schema.$ref);
      const [start, ...keys] = decodeURIComponent(pointer).split('/');
      if (start !== '#' || !DOCUMENT.test(keys[0] ?? '')) continue;
      if (!names.has(pointer)) {
        const unescaped = keys.map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
        const target = unescaped.reduce<unknown>((parent, key) => Object(parent)[key], document);
        if (target === undefined) continue;
        let name = String(keys.at(-1)).replace(/[^\w.-]/g, '_');
        while (name in $defs) name += '_';
        names.set(pointer, name);
        const copy = structuredClone(target);
        $defs[name] = copy;
        if (isSchemaObject(copy)) pending.push(copy);
      }
      schema.$ref = `#/$defs/${names.get(pointer)}`;
    }
  }
  if (names.size > 0) root.$defs = $defs;
}

function spellBound(schema: JsonSchema, exclusive: string, inclusive: string): void {
  const flag = schema[exclusive];
  if (typeof flag !== 'boolean') return;
  delete schema[exclusive];
  if (!flag || schema[inclusive] === undefined) return;
  schema[exclusive] = schema[inclusive];
  delete schema[inclusive];
}

/** Generators put `nullable` beside a reference or a union too, and mean the same by it. */
function spellNullable(schema: JsonSchema): void {
  const { nullable, type } = schema;
  if (typeof nullable !== 'boolean') return;
  delete schema.nullable;
  if (!nullable) return;
  if (type) schema.type = [...new Set([type, 'null'].flat())];
  const composed = Object.entries(schema).filter(([keyword]) => /^(\$ref|(all|any|one)Of)$/.test(keyword));
  for (const [keyword] of composed) delete schema[keyword];
  if (composed.length > 0) schema.anyOf = [Object.fromEntries(composed), { type: 'null' }];
}
