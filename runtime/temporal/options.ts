import { z } from 'zod';
import { ReinsError } from '../index.js';
import { DEFAULT_TASK_QUEUE } from './protocol.js';

/** Where Temporal is. */
export interface TemporalOptions {
  /** Default: `localhost:7233`. */
  address?: string | undefined;
  /** Default: `default`. */
  namespace?: string | undefined;
  /** Names a fleet: workers that share a store and can reach each other's workspaces. Default: `reins`. */
  taskQueue?: string | undefined;
  /** Turns TLS on too. */
  apiKey?: string | undefined;
  /** `true`, or Temporal's `TLSConfig`. */
  tls?: boolean | object | undefined;
  /** Temporal's `DataConverter`, if your workflows have one. */
  dataConverter?: object | undefined;
}

/** The options of `startWorker`. */
export interface WorkerOptions extends TemporalOptions {
  /** How long running turns get to end when the worker closes. Default: 60 000. */
  drainMs?: number | undefined;
}

/** Checks `TemporalOptions`. */
export const temporalOptions = z.strictObject({
  address: z
    .string()
    .regex(/^([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?$/i, 'expected a host and a port, such as localhost:7233')
    .default('localhost:7233'),
  namespace: z.string().min(1).default('default'),
  taskQueue: z.string().min(1).max(200).default(DEFAULT_TASK_QUEUE),
  apiKey: z.string().min(1).optional(),
  tls: z.union([z.boolean(), z.looseObject({})]).optional(),
  dataConverter: z.looseObject({}).optional(),
});

/** Checks `WorkerOptions`. */
export const workerOptions = temporalOptions.extend({ drainMs: z.int().min(0).max(1e9).default(60_000) });

/** `TemporalOptions` with their defaults. */
export type TemporalSettings = z.output<typeof temporalOptions>;

/** What the store calls the workers of a task queue. */
export function fleetOf({ namespace, taskQueue }: TemporalSettings): string {
  return `${namespace}/${taskQueue}`;
}

/** Checks options, without quoting a value. */
export function settingsOf<Settings>(schema: z.ZodType<Settings>, options: unknown): Settings {
  const { data, error } = schema.safeParse(options);
  if (!error) return data;
  const faults = error.issues.map(({ path, message }) =>
    path.length > 0 ? `"${path.join('.')}": ${message}` : message,
  );
  throw new ReinsError('invalid_options', `Invalid Temporal options: ${faults.join('; ')}.`);
}
