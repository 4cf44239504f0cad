import type { z } from 'zod';

/** A field that we can do without: absent, null or of a new shape, it reads as `undefined`. */
export function loose<T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> {
  return schema.optional().catch(undefined);
}
