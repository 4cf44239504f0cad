import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import { type JsonSchema, MAX_NESTING, messageOf, nestsTooDeep, ReinsError } from '../../../machines/contract/index.js';
import { nextSlice } from '../async/time-slice.js';
import type { boundedCheck } from './bounded-check.js';
import { withoutRootRef } from './object-root.js';
import { plainSchema } from './plain-schema.js';
import { schemasIn } from './subschemas.js';

/**
 * A Standard Schema that yields JSON Schema, such as a zod schema, or plain JSON Schema. In plain JSON Schema:
 *
 * - `$schema` chooses draft 4, 6, 7, 2019-09 or 2020-12. Up to draft 7, keywords beside a `$ref` are ignored. Without
 *   `$schema`, or if the schema has a keyword of a later draft, its keywords decide the draft.
 * - The standard's formats are enforced, and so are `url`, `int32`, `int64`, `byte` and Pydantic's, such as `uuid4`.
 *   Any other format is only shown to the model.
 * - An OpenAPI document can be passed whole, with a `$ref` added. `nullable` applies, and `discriminator` is ignored.
 * - A keyword that is one letter away from a real one is refused. Without `$schema` or `components`, so is any unknown
 *   keyword, unless it starts with `x-` or is a common annotation such as `example`.
 *
 * Model services take only an object at the root, and Anthropic refuses a property there with a name such as `$schema`.
 * For such an `output`, the agent is asked for an object whose `value` holds the answer. A tool's property names are
 * sent as they are. If an `output` has a tuple, Claude Code gives its answer as text.
 */
export type SchemaSource<Value = unknown> =
  | (StandardSchemaV1<unknown, Value> & StandardJSONSchemaV1<unknown, Value>)
  // A literal needs `JsonSchema`, and an interface, which has no index signature, needs `object`.
  | ((JsonSchema | object) & { '~standard'?: undefined });

/** A schema in the forms that we need: one to store, one to show a model, and one to judge what it wrote. */
export interface Schema {
  /** What `restoreSchema` takes. */
  stored: JsonSchema;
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
const TOO_DEEP = `/: It nests deeper than ${MAX_NESTING} levels.`;
const TOO_SLOW = '/: It takes too long to check. A string may be far from fitting its pattern, or the value too large.';

/** Refuses, under the option's `name`, a schema that is invalid or that has no JSON Schema. */
export async function compileSchema(source: SchemaSource, name: string): Promise<Schema> {
  try {
    if (source['~standard']) return fromStandard(source['~standard']);
    refuseLookalike(source as JsonSchema);
    const forms = formsOf(storedForm(source as JsonSchema));
    return { ...forms, validate: await fromJson(forms.stored, true) };
  } catch (cause) {
    throw new ReinsError('invalid_options', `The schema in ${name} cannot be used: ${messageOf(cause)}`, { cause });
  }
}

/** The schema of a stored turn. It was accepted once, in a form that may have had other keywords, formats or patterns. */
export function restoreSchema(stored: JsonSchema): Schema {
  let compiled: Promise<Schema['validate']> | undefined;
  return {
    ...formsOf(stored),
    async validate(value) {
      compiled ??= fromJson(stored, false);
      return (await compiled)(value);
    },
  };
}

function storedForm(json: JsonSchema): JsonSchema {
  const { $schema, ...rest } = JSON.parse(JSON.stringify(json));
  return { ...($schema && { $schema }), ...withoutRootRef(rest) };
}

function formsOf(stored: JsonSchema): Omit<Schema, 'validate'> {
  return { stored, json: withoutRootRef(plainSchema(stored)) };
}

function refuseLookalike(json: JsonSchema): void {
  if (json.$async) throw new Error('"$async" is not JSON Schema. Remove it.');
  if (Object.values(json).some((value) => value instanceof z.ZodType)) {
    throw new Error('it is a plain object of zod schemas. Wrap it in z.object().');
  }
}

function fromStandard(standard: StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props>): Schema {
  if (!standard.jsonSchema)
    throw new Error(`this ${standard.vendor} schema yields no JSON Schema. Pass one that does.`);
  const { $schema: _, ...json } = standard.jsonSchema.input({ target: 'draft-07' });
  const forms = formsOf(storedForm(json));
  const wouldStall = trialOfPatterns(forms.stored);
  return {
    ...forms,
    async validate(value) {
      if (nestsTooDeep(value)) return { issues: [TOO_DEEP] };
      if (await wouldStall?.(value)) return { issues: [TOO_SLOW] };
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

/**
 * A Standard Schema is the caller's code, which can be neither moved to a thread nor stopped. So if it has patterns of the
 * caller's own, a value is first tried on its JSON Schema, only to see how long they take.
 */
function trialOfPatterns(json: JsonSchema): ((value: unknown) => Promise<boolean>) | undefined {
  const isOwn = ({ pattern, patternProperties, format }: JsonSchema): boolean =>
    Boolean(patternProperties || (pattern && !format));
  if (![...schemasIn(json)].some(isOwn)) return undefined;
  let loaded: ReturnType<typeof loadCheck> | undefined;
  return async (value) => {
    loaded ??= loadCheck(json, false);
    // A JSON Schema that cannot be used says nothing of the schema that it came from.
    const result = await loaded.then((check) => check(value)).catch(() => ({ hasSlowPattern: false }));
    return !result || result.hasSlowPattern === true;
  };
}

async function fromJson(source: JsonSchema, strict: boolean): Promise<Schema['validate']> {
  const check = await loadCheck(source, strict);
  return async (value) => {
    if (nestsTooDeep(value)) return { issues: [TOO_DEEP] };
    const { faults = [TOO_SLOW] } = (await check(value)) ?? {};
    return faults.length === 0 ? { value } : { issues: faults.slice(0, MAX_ISSUES) };
  };
}

let validator: Promise<typeof boundedCheck> | undefined;

async function loadCheck(source: JsonSchema, strict: boolean): ReturnType<typeof boundedCheck> {
  // Loading the validator is a long step. The first wait may end in this same pass of the event loop, before any timer has run.
  validator ??= import('./bounded-check.js').then(async (loaded) => {
    await nextSlice();
    await nextSlice();
    return loaded.boundedCheck;
  });
  return (await validator)(source, strict);
}
