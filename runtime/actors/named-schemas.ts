import type { QueuedPrompt } from '../../machines/index.js';

// A Standard Schema is code, and its JSON Schema has neither its refinements nor its transforms. So a snapshot has only its name.

/** The `schemas` in the defaults of a session's actor. */
export type NamedSchemas = Record<string, object>;

type Options = { output?: unknown; schemaName?: string | null };

/** A prompt as a snapshot has it. The name is `null` for a schema that has none. */
export function withSchemaName(queued: QueuedPrompt, schemas: NamedSchemas): QueuedPrompt {
  const { output, ...options }: Options = queued.options ?? {};
  if (!('~standard' in Object(output))) return queued;
  const schemaName = Object.keys(schemas).find((name) => schemas[name] === output) ?? null;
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
