import { dereference, format, type OutputUnit, type SchemaDraft, validate } from '@cfworker/json-schema';
import { Ajv } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import type { JsonSchema } from '../../../machines/contract/index.js';
import { spareLongLists } from './long-lists.js';
import { constrains, refuseMisspellings } from './misspellings.js';
import { plainSchema } from './plain-schema.js';
import { DEFINITIONS, isSchemaObject, schemasIn } from './subschemas.js';
import { unicodePattern } from './unicode-pattern.js';

type Draft = Exclude<SchemaDraft, '4'>;
type Lookup = ReturnType<typeof dereference>;

/** Ajv is here for the meta-schemas that it ships. As a validator of values it strays from the later drafts. */
const META = { '7': Ajv, '2019-09': Ajv2019, '2020-12': Ajv2020 };

/** Formats of OpenAPI and Pydantic that the validator lacks. */
const FORMATS = new Map<unknown, JsonSchema>([
  ['int32', { multipleOf: 1, minimum: -(2 ** 31), maximum: 2 ** 31 - 1 }],
  ['int64', { multipleOf: 1 }],
  ['byte', { pattern: '^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$' }],
  ...[1, 3, 4, 5, 6, 7, 8].map((n) => [`uuid${n}`, { format: 'uuid', pattern: `^.{14}${n}` }] as [string, JsonSchema]),
]);

/** These only say that the faults which follow them exist. */
const HEADINGS =
  /^(\$\w*[rR]ef|allOf|if|(pattern|additional|unevaluated)?[pP]roperties|(prefix|additional|unevaluated)?[iI]tems)$/;

/** Gives a function that lists the faults of a value's JSON. Throws for a schema that is invalid, or if `strict` likely mistaken. */
export function jsonValidator(source: JsonSchema, strict: boolean): (json: string) => string[] {
  const root = plainSchema(source);
  const draft = draftOf(source.$schema, root);
  if (strict)
    for (const schema of [root, ...Object.values(Object(root.$defs))]) refuseInvalid(schema as JsonSchema, draft);
  const lookup = dereference(root);
  const isPublished = Boolean(source.$schema ?? source.openapi ?? source.components) && constrains(root);
  const used = usedSchemas(root, lookup, draft);
  if (strict) for (const schema of used) refuseMisspellings(schema, isPublished);
  for (const schema of used) adapt(schema);
  const noteLists = spareLongLists(used);
  return (json) => {
    const value: unknown = JSON.parse(json);
    noteLists(value);
    const { errors } = validate(value, root, draft, lookup, false);
    return [...new Set(errors.filter(({ keyword }) => !HEADINGS.test(keyword)).map(describe))];
  };
}

/** The draft that `$schema` names. Where it names none, or one that would ignore a keyword, the keywords decide. */
function draftOf($schema: unknown, root: JsonSchema): Draft {
  const schemas = [...schemasIn(root)];
  const uses = (keywords: RegExp): boolean =>
    schemas.some((schema) => Object.keys(schema).some((key) => keywords.test(key)));
  if (/2020-12/.test(String($schema)) || uses(/^(prefixItems|\$dynamicRef)$/)) return '2020-12';
  if (/2019-09/.test(String($schema))) return '2019-09';
  const isOld = /draft-0[467]/.test(String($schema)) || schemas.some(({ $id }) => /#./.test(String($id)));
  if (isOld && !uses(/^(unevaluated|dependent|m..Contains$)/)) return '7';
  return uses(/^\$recursiveRef$/) || schemas.some(({ items }) => Array.isArray(items)) ? '2019-09' : '2020-12';
}

/** The schemas that a value can meet, which leaves out unused definitions. Throws for a reference that leads outside. */
function usedSchemas(root: JsonSchema, lookup: Lookup, draft: Draft): Set<JsonSchema> {
  const used = new Set<JsonSchema>();
  const pending = new Set([root]);
  for (const schema of schemasIn(root)) if (schema.$dynamicAnchor) pending.add(schema);
  for (const next of pending) {
    for (const schema of schemasIn(next, DEFINITIONS)) {
      used.add(schema);
      const uri = schema.__absolute_ref__ ?? schema.__absolute_dynamic_ref__;
      if (typeof uri !== 'string') continue;
      if (!(uri in lookup) && uri.includes('//json-schema.org/')) addMetaSchemas(lookup, draft);
      const target = lookup[uri];
      if (target === undefined) {
        const reference = schema.$ref ?? schema.$dynamicRef;
        throw new Error(
          `it refers to "${reference}", which it does not hold. Nothing is fetched, so add that to "$defs".`,
        );
      }
      if (isSchemaObject(target)) pending.add(target);
    }
  }
  return used;
}

function addMetaSchemas(lookup: Lookup, draft: Draft): void {
  for (const Meta of new Set([META[draft], ...Object.values(META)])) {
    for (const [id, meta] of Object.entries(new Meta().schemas))
      if (meta && !(id in lookup)) dereference(structuredClone(meta.schema) as JsonSchema, lookup);
  }
}

type Checker = Pick<Ajv, 'schemas' | 'getSchema' | 'validateSchema' | 'errors' | 'errorsText'>;

/** Compiling a meta-schema is slow, so each is kept. */
const checkers: Partial<Record<Draft, Checker>> = {};

/** Compiles the meta-schema that a strict `jsonValidator` of this schema will need, one vocabulary after each yield. */
export function* compileMetaSchema(source: JsonSchema): Generator<void> {
  const checker = checkerOf(draftOf(source.$schema, plainSchema(source)));
  // The first refers to all the others.
  for (const [id, meta] of Object.entries(checker.schemas).reverse()) {
    if (meta?.validate) continue;
    yield;
    checker.getSchema(id);
  }
}

function checkerOf(draft: Draft): Checker {
  // A meta-schema is compiled far more slowly than it runs, so optimising its code does not pay.
  checkers[draft] ??= new META[draft]({ logger: false, code: { optimize: false } });
  return checkers[draft];
}

function refuseInvalid(root: JsonSchema, draft: Draft): void {
  const checker = checkerOf(draft);
  if (!checker.validateSchema(root)) throw new Error(`schema is invalid: ${checker.errorsText(checker.errors)}`);
}

/** Spells out what the validator would ignore or throw on. */
function adapt(schema: JsonSchema): void {
  const { pattern, patternProperties } = schema;
  if (typeof pattern === 'string') schema.pattern = unicodePattern(pattern);
  if (isSchemaObject(patternProperties)) {
    const entries = Object.entries(patternProperties).map(([key, value]) => [unicodePattern(key), value]);
    schema.patternProperties = Object.fromEntries(entries);
  }
  const rules = FORMATS.get(schema.format);
  if (rules) schema.allOf = [schema.allOf ?? [], rules].flat();
  if (!Object.hasOwn(format, String(schema.format))) delete schema.format;
}

function describe({ instanceLocation, keyword, error }: OutputUnit): string {
  return `${decodeURIComponent(instanceLocation.slice(1)) || '/'}: ${keyword === 'false' ? 'It is not allowed.' : error}`;
}
