import { z } from 'zod';
import { type ErrorCode, MAX_NESTING, nestsTooDeep, ReinsError } from '../../../machines/contract/index.js';

/** An id or a name that a caller chooses. It is safe to print and to store as it is. */
export const identifier = z
  .string()
  .regex(/^[^\p{Cc}\p{Cs}]{1,200}$/u, 'expected 1 to 200 characters, none of them a control character');

/** Text for an argument or a variable, which the system ends at the first NUL. */
export const systemText = z.string().regex(/^[^\0]*$/, 'expected text without a NUL character');

/** JSON that a caller attaches to a session or a turn. Parsing copies it, so later changes do not reach it. */
export const metadata = z.record(z.string(), z.unknown()).transform((value, context): Record<string, unknown> => {
  try {
    const copy = JSON.parse(JSON.stringify(value));
    if (!nestsTooDeep(copy)) return copy;
  } catch {
    // It is refused below.
  }
  context.addIssue({
    code: 'custom',
    message: `expected data that can be stored as JSON, at most ${MAX_NESTING} levels deep`,
  });
  return z.NEVER;
});

/** A function of a given type. Only that it is a function can be checked. */
export function callback<F>(): z.ZodType<F, F> {
  return z.custom<F>((value) => typeof value === 'function', 'expected a function');
}

/** Checks outside input. The error names each fault by its path and never quotes a value, which may be a secret. */
export function parse<T>(
  schema: z.ZodType<T>,
  value: unknown,
  subject: string,
  code: ErrorCode = 'invalid_options',
): T {
  // Compiling a schema takes longer than checking options with it hundreds of times.
  const result = schema.safeParse(value, { jitless: true });
  if (result.success) return result.data;
  throw new ReinsError(code, `Invalid ${subject}: ${result.error.issues.map(describe).join('; ')}.`);
}

/** A copy without the keys whose value is `undefined`, so that spreading it overrides only what was set. */
export function defined<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, item]) => item !== undefined)) as T;
}

function describe(issue: z.core.$ZodIssue): string {
  const name = (...keys: string[]): string => JSON.stringify([...issue.path, ...keys].join('.'));
  if (issue.code === 'unrecognized_keys') return issue.keys.map((key) => `unknown option ${name(key)}`).join('; ');
  const fault = issue.message.replace(/^Invalid (input|option): /, '');
  return issue.path.length === 0 ? fault : `${name()}: ${fault}`;
}
