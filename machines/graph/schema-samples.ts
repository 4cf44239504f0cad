import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';

type Schema = z.core.JSONSchema.JSONSchema;
type Standard = StandardSchemaV1.Props & StandardJSONSchemaV1.Props;

/** Where in a schema a value is wanted. `name` goes into texts, so that two of them differ. */
interface Place {
  root: Schema;
  name: string;
  /** The references that were followed on the way, since a recursive one must end. */
  refs: string[];
}

const MAX_COMBINATIONS = 48;
/** How far a number's samples lie apart if its schema does not bound it. */
const SPAN = 100;
const FORMATS: Record<string, string> = {
  'date-time': '2030-01-01T00:00:00Z',
  date: '2030-01-01',
  time: '12:00:00Z',
  duration: 'PT1H',
  email: 'name@example.com',
  hostname: 'example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  uri: 'https://example.com/',
  uuid: '00000000-0000-4000-8000-000000000000',
};

const known = new WeakMap<object, { json: unknown; parsed: unknown }[]>();

/**
 * Answers that fit a Standard Schema or a JSON Schema, each also as the schema parses it. Together they have each boolean,
 * enum value and branch of a union, both ends of each number, each optional field present and absent, and lists of none,
 * one and two. Those that a pattern or a refinement refuses are dropped, which may leave none.
 */
export function samplesOf(source: object): { json: unknown; parsed: unknown }[] {
  const cached = known.get(source);
  if (cached) return cached;
  const standard = (source as { '~standard'?: Standard })['~standard'];
  const root = (standard?.jsonSchema.input({ target: 'draft-2020-12' }) ?? source) as Schema;
  const judge = standard ?? judgeOf(root);
  const samples = valuesOf(root, { root, name: 'answer', refs: [] }).flatMap((json) => {
    const result = judge?.validate(json) ?? { value: json };
    if (!(result instanceof Promise)) return result.issues ? [] : [{ json, parsed: result.value }];
    // A graph is made at once, so it cannot wait for this verdict.
    result.catch(() => {});
    return [{ json, parsed: json }];
  });
  known.set(source, samples);
  return samples;
}

/**
 * Objects with one of the values of each field. That is every combination if there are few. Otherwise each value is tried
 * once with the first values of the other fields, and once with their last. `undefined` leaves a field out.
 */
export function combinations(fields: [name: string, values: unknown[]][]): object[] {
  const count = fields.reduce((product, [, values]) => product * values.length, 1);
  const around = (end: number): unknown[][] => {
    const base = fields.map(([, values]) => values.at(end));
    return fields.flatMap(([, values], index) => values.map((value) => base.with(index, value)));
  };
  const rows =
    count > MAX_COMBINATIONS
      ? [...around(0), ...around(-1)]
      : fields.reduce<unknown[][]>((all, [, values]) => all.flatMap((row) => values.map((one) => [...row, one])), [[]]);
  const entriesOf = (row: unknown[]) =>
    fields.flatMap(([name], at) => (row[at] === undefined ? [] : [[name, row[at]]]));
  return distinct(rows.map((row) => Object.fromEntries(entriesOf(row))));
}

function judgeOf(schema: Schema): StandardSchemaV1.Props | undefined {
  try {
    const { validate, ...rest } = z.fromJSONSchema(schema)['~standard'];
    // Unlike zod, a JSON Schema fills in no default.
    return { ...rest, validate: (value) => ('issues' in validate(value) ? { issues: [] } : { value }) };
  } catch {
    return undefined;
  }
}

function valuesOf(schema: Schema | boolean | undefined, place: Place): unknown[] {
  if (typeof schema !== 'object') return schema === false ? [] : [`sample ${place.name}`];
  const { $ref, allOf, anyOf, oneOf, ...rest } = schema;
  if ($ref !== undefined) {
    if (place.refs.filter((ref) => ref === $ref).length > 1) return [];
    return valuesOf(merged(resolved($ref, place), { ...schema, $ref: undefined }), {
      ...place,
      refs: [...place.refs, $ref],
    });
  }
  if (allOf) {
    const parts = allOf.map((part) => (part.$ref ? resolved(part.$ref, place) : part));
    return valuesOf(parts.reduce(merged, { ...rest, anyOf, oneOf }), place);
  }
  const branches = anyOf ?? oneOf;
  if (branches) return distinct(branches.flatMap((branch) => valuesOf(merged(rest, branch), place)));
  if ('const' in schema) return [schema.const];
  if (schema.enum) return schema.enum;
  const types = [schema.type ?? (schema.properties ? 'object' : schema.items ? 'array' : 'string')].flat();
  return distinct([...(schema.examples ?? []), ...types.flatMap((type) => valuesOfType(type, schema, place))]);
}

function valuesOfType(type: string, schema: Schema, place: Place): unknown[] {
  if (type === 'null') return [null];
  if (type === 'boolean') return [true, false];
  if (type === 'object') return objectsOf(schema, place);
  if (type === 'array') return listsOf(schema, place);
  if (type !== 'string') return numbersOf(schema, schema.multipleOf ?? (type === 'integer' ? 1 : undefined));
  const text = FORMATS[schema.format ?? ''] ?? `sample ${place.name}`.padEnd(schema.minLength ?? 0, 'x');
  // No text is made from a pattern, but an example may fit it.
  if (schema.pattern && schema.examples?.length) return [];
  return [text.slice(0, schema.maxLength)];
}

function objectsOf({ properties = {}, required = [], additionalProperties }: Schema, place: Place): unknown[] {
  const names = [...new Set([...Object.keys(properties), ...required])];
  const isRecord = names.length === 0 && typeof additionalProperties === 'object';
  return combinations(
    (isRecord ? ['key'] : names).map((name) => {
      const values = valuesOf(properties[name] ?? additionalProperties, {
        ...place,
        name: place.name.replace(/^\S+/, name),
      });
      return [name, required.includes(name) ? values : [...values, undefined]];
    }),
  );
}

function listsOf(schema: Schema, place: Place): unknown[] {
  const { items, prefixItems, minItems = 0, maxItems = Number.POSITIVE_INFINITY } = schema;
  const at = (index: number): Place => ({ ...place, name: `${place.name} ${index + 1}` });
  const tuple = prefixItems ?? (Array.isArray(items) ? items : undefined);
  if (tuple)
    return combinations(tuple.map((item, index) => [`${index}`, valuesOf(item, at(index))])).map(Object.values);
  const choices = Array.from({ length: Math.max(minItems, 2) }, (_, index) => valuesOf(items as Schema, at(index)));
  const listOf = (length: number, first: number): unknown[] =>
    choices.slice(0, length).map((values, index) => values[(first + index) % values.length]);
  const short = choices[0]?.map((_, first) => listOf(Math.max(minItems, 1), first)) ?? [];
  const lists = [...short, ...(short.length > 0 ? [listOf(choices.length, 0)] : []), []];
  return lists.filter(({ length }) => length >= minItems && length <= maxItems);
}

function numbersOf(schema: Schema, step: number | undefined): number[] {
  // zod bounds every integer by the largest safe one.
  const bound = (value: unknown): number | undefined =>
    typeof value === 'number' && Math.abs(value) < Number.MAX_SAFE_INTEGER ? value : undefined;
  const [above, below] = [bound(schema.exclusiveMinimum), bound(schema.exclusiveMaximum)];
  const max = below ?? bound(schema.maximum);
  const low = above ?? bound(schema.minimum) ?? (max === undefined || max > 0 ? 0 : max - SPAN);
  const high = max ?? low + SPAN;
  const inward = (end: number, isOpen: boolean, sign: number): number => {
    if (!step) return isOpen ? end + (sign * (high - low)) / SPAN : end;
    const steps = isOpen ? Math.floor((sign * end) / step) + 1 : Math.ceil((sign * end) / step);
    return sign * steps * step || 0;
  };
  return [inward(low, above !== undefined, 1), inward(high, below !== undefined, -1)];
}

function resolved(ref: string, { root }: Place): Schema {
  const keys = ref.split('/').slice(1);
  const keyOf = (part: string): string => decodeURIComponent(part).replaceAll('~1', '/').replaceAll('~0', '~');
  return keys.reduce((schema, part) => (schema[keyOf(part)] ?? {}) as Schema, root);
}

function merged(one: Schema, other: Schema): Schema {
  const defined = Object.entries(other).filter(([, value]) => value !== undefined);
  const properties = (one.properties || other.properties) && { ...one.properties, ...other.properties };
  return {
    ...one,
    ...Object.fromEntries(defined),
    properties,
    required: [one.required ?? [], other.required ?? []].flat(),
  };
}

function distinct<Value>(values: Value[]): Value[] {
  return [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
}
