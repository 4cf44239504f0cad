import type { JsonSchema } from '../../../machines/contract/index.js';

/**
 * The validator compares each item of a list under `uniqueItems` with every other. This spares it the lists that are longer
 * than any that repeats an item, since those are known to pass. Call the result with each value before that is validated.
 */
export function spareLongLists(schemas: Iterable<JsonSchema>): (value: unknown) => void {
  const unique = [...schemas].filter(({ uniqueItems }) => uniqueItems === true);
  const mayRepeat = { maxItems: 0 };
  for (const schema of unique) {
    delete schema.uniqueItems;
    // biome-ignore lint/suspicious/noThenProperty: it is a keyword of JSON Schema.
    schema.allOf = [schema.allOf ?? [], { if: mayRepeat, then: { uniqueItems: true } }].flat();
  }
  /** The same text for values that are equal. It notes the length of each list that repeats an item. */
  const spell = (value: unknown): string => {
    if (typeof value !== 'object' || value === null) return JSON.stringify(value);
    if (!Array.isArray(value)) {
      const fields = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${spell(item)}`);
      return `{${fields.sort().join()}}`;
    }
    const items = value.map(spell);
    if (new Set(items).size < items.length) mayRepeat.maxItems = Math.max(mayRepeat.maxItems, items.length);
    return `[${items.join()}]`;
  };
  return (value) => {
    mayRepeat.maxItems = 0;
    if (unique.length > 0) spell(value);
  };
}
