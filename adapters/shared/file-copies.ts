/** A shorter text costs little, and may be only the lines around an edit. */
const MAX_KEPT = 4_000;

/**
 * A part of a frame without the named fields, if they hold a long file. Some agents report each edit with the whole file,
 * which the event's diff makes needless, and of which the model may have read one line.
 */
export function withoutFileCopies<Part>(part: Part, fields: readonly string[]): Part {
  const record: Record<string, unknown> = Object(part);
  if (!fields.some((name) => typeof record[name] === 'string' && record[name].length > MAX_KEPT)) return part;
  return Object.fromEntries(Object.entries(record).filter(([name]) => !fields.includes(name))) as Part;
}
