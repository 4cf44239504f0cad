/** The most levels of objects and lists in a value that Reins keeps. Copying, storing and checking one all recurse. */
export const MAX_NESTING = 256;

/** What stands in for a value that has more. */
export const TOO_DEEP = `[Left out: it nests deeper than ${MAX_NESTING} levels.]`;

/** Whether a value has more levels of objects and lists than this. One that contains itself has. */
export function nestsTooDeep(value: unknown, levels: number = MAX_NESTING): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  for (const item of Array.isArray(value) ? value : Object.values(value))
    if (nestsTooDeep(item, levels - 1)) return true;
  return false;
}

/** A copy of JSON data, with `TOO_DEEP` for what lies below `levels`. It is several times faster than `structuredClone`. */
export function copyJson<Value>(value: Value, levels: number = Number.POSITIVE_INFINITY): Value {
  if (typeof value !== 'object' || value === null) return value;
  if (levels === 0) return TOO_DEEP as Value;
  if (Array.isArray(value)) return value.map((item) => copyJson(item, levels - 1)) as Value;
  if (Object.getPrototypeOf(value) !== Object.prototype) return structuredClone(value);
  const copy = { ...value };
  for (const key in copy) copy[key] = copyJson(copy[key], levels - 1);
  return copy;
}
