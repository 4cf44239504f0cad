import { z } from 'zod';
import type { QueuedPrompt } from '../../machines/index.js';

// A Standard Schema is code, and its JSON Schema has neither its refinements nor its transforms. So a snapshot has its name,
// or else its JSON Schema if that says it all.

/** The `schemas` in the defaults of a session's actor. */
export type NamedSchemas = Record<string, object>;

type Options = { output?: unknown; schemaName?: string | null };

/** The kinds of zod schema that give back the value which they were given. */
const SHAPES = new Set([
  'any',
  'array',
  'boolean',
  'enum',
  'lazy',
  'literal',
  'never',
  'null',
  'nullable',
  'number',
  'object',
  'optional',
  'record',
  'string',
  'tuple',
  'union',
  'unknown',
]);

/** Each commit stores every queued prompt again. */
const shapes = new WeakMap<z.core.$ZodType, object | undefined>();

/** A prompt as a snapshot has it. The name is `null` for a schema that cannot be stored. */
export function withSchemaName(queued: QueuedPrompt, schemas: NamedSchemas): QueuedPrompt {
  const { output, ...options }: Options = queued.options ?? {};
  if (!('~standard' in Object(output))) return queued;
  const schemaName = Object.keys(schemas).find((name) => schemas[name] === output) ?? null;
  const shape = schemaName === null && output instanceof z.core.$ZodType && shapeOf(output);
  if (shape) return { ...queued, options: { ...options, output: shape } };
  return { ...queued, options: { ...options, schemaName } };
}

/** The options of a prompt's turn, or nothing if its schema is not among these. */
export function withSchema(queued: QueuedPrompt, schemas: NamedSchemas): object | undefined {
  const { schemaName, ...options }: Options = queued.options ?? {};
  if (schemaName === undefined) return options;
  return schemaName !== null && Object.hasOwn(schemas, schemaName)
    ? { ...options, output: schemas[schemaName] }
    : undefined;
}

/** Whether a prompt's schema would outlast a restart. */
export function isStorable(queued: QueuedPrompt, schemas: NamedSchemas): boolean {
  return (withSchemaName(queued, schemas).options as Options | undefined)?.schemaName !== null;
}

/** The JSON Schema of a zod schema, unless that runs code of the caller's or changes the value. */
function shapeOf(schema: z.core.$ZodType): object | undefined {
  if (shapes.has(schema)) return shapes.get(schema);
  let isShape = true;
  const json = z.toJSONSchema(schema, {
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema }) {
      const { type, checks = [], ...rest } = zodSchema._zod.def;
      const runsCode = checks.some(({ _zod }) => ['custom', 'overwrite'].includes(_zod.def.check));
      if (!SHAPES.has(type) || runsCode || 'coerce' in rest) isShape = false;
    },
  });
  // The result has a hidden `~standard` of its own.
  return shapes.set(schema, isShape ? { ...json } : undefined).get(schema);
}
