import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { ErrorObject } from 'ajv';
import { z } from 'zod';
import { type JsonSchema, messageOf, ReinsError } from '../../../machines/contract/index.js';
import { withoutRootRef } from './object-root.js';

/** A Standard Schema that yields JSON Schema, such as a zod schema, or plain JSON Schema. */
export type SchemaSource<Value = unknown> =
  | (StandardSchemaV1<unknown, Value> & StandardJSONSchemaV1<unknown, Value>)
  // A literal needs `JsonSchema`, and an interface, which has no index signature, needs `object`.
  | ((JsonSchema | object) & { '~standard'?: undefined });

/** A schema in the two forms that we need: one to show a model, and one to judge what it wrote. */
export interface Schema {
  /** It has no `$schema`, which some agents refuse. */
  json: JsonSchema;
  /** The value as the schema parses it, or each fault in words. */
  validate(value: unknown): Promise<{ value: unknown } | { issues: string[] }>;
}

/** Checks only that a value could be a schema. Some libraries' schemas are functions. */
export const schemaSource = z.custom<SchemaSource>(
  (value) => '~standard' in Object(value) || Object.prototype.toString.call(value) === '[object Object]',
  'expected a zod schema, another Standard Schema, or a JSON Schema object',
);

const MAX_ISSUES = 20;

/** Refuses, under the option's `name`, a schema that is invalid or that has no JSON Schema. */
export async function compileSchema(source: SchemaSource, name: string): Promise<Schema> {
  try {
    const { json, validate } = source['~standard']
      ? fromStandard(source['~standard'])
      : await fromJson(source as JsonSchema, true);
    const { $schema: _, ...rest } = JSON.parse(JSON.stringify(json));
    return { json: withoutRootRef(rest), validate };
  } catch (cause) {
    throw new ReinsError('invalid_options', `The schema in ${name} cannot be used: ${messageOf(cause)}`, { cause });
  }
}

/** The schema of a stored turn. It was accepted once, in a form that may have had other keywords, formats or patterns. */
export function restoreSchema(json: JsonSchema): Schema {
  let compiled: Promise<Schema> | undefined;
  return {
    json,
    async validate(value) {
      compiled ??= fromJson(json, false);
      return (await compiled).validate(value);
    },
  };
}

function fromStandard(standard: StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props>): Schema {
  if (!standard.jsonSchema)
    throw new Error(`this ${standard.vendor} schema yields no JSON Schema. Pass one that does.`);
  return {
    json: standard.jsonSchema.input({ target: 'draft-07' }),
    async validate(value) {
      const result = await standard.validate(value);
      if (!result.issues) return { value: result.value };
      const keyOf = (part: PropertyKey | StandardSchemaV1.PathSegment): string =>
        String(typeof part === 'object' ? part.key : part);
      const describe = ({ path = [], message }: StandardSchemaV1.Issue): string =>
        `/${path.map(keyOf).join('/')}: ${message}`;
      return { issues: result.issues.slice(0, MAX_ISSUES).map(describe) };
    },
  };
}

async function fromJson(json: JsonSchema, strictSchema: boolean): Promise<Schema> {
  if (json.$async) throw new Error('"$async" is not JSON Schema. Remove it.');
  if (Object.values(json).some((value) => value instanceof z.ZodType)) {
    throw new Error('it is a plain object of zod schemas. Wrap it in z.object().');
  }
  // The drafts differ on tuples, so the keyword says which one a schema without `$schema` is written in.
  const modern = /2020-12|"prefixItems"|"unevaluated|"dependent(Required|Schemas)"/.test(JSON.stringify(json));
  const [Ajv, { default: formats }] = await Promise.all([
    modern ? import('ajv/dist/2020.js').then(({ Ajv2020 }) => Ajv2020) : import('ajv').then(({ Ajv }) => Ajv),
    import('ajv-formats'),
  ]);
  // An unknown keyword is refused: it is nearly always a typo that would let anything through.
  const ajv = formats.default(
    new Ajv({
      allErrors: true,
      logger: false,
      strictSchema,
      strictTypes: false,
      strictTuples: false,
      code: { regExp },
    }),
  );
  for (const [, keyword] of JSON.stringify(json).matchAll(/"(x-[\w-]+)":/g)) {
    if (keyword && !ajv.RULES.keywords[keyword]) ajv.addKeyword(keyword);
  }
  const { $schema: _, ...rest } = json;
  const fits = ajv.compile(rest);
  return {
    json,
    validate: async (value) =>
      fits(value) ? { value } : { issues: (fits.errors ?? []).slice(0, MAX_ISSUES).map(describe) },
  };
}

/** Patterns are written with and without Unicode mode, and a schema does not say which. */
const regExp = Object.assign(
  (pattern: string): RegExp => {
    try {
      return new RegExp(pattern, 'u');
    } catch {
      return new RegExp(pattern);
    }
  },
  { code: 'RegExp' },
);

function describe({ instancePath, message, params }: ErrorObject): string {
  const detail = params.additionalProperty ?? params.allowedValues;
  return `${instancePath || '/'}: ${message}${detail === undefined ? '' : ` (${JSON.stringify(detail)})`}`;
}
