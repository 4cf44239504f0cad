/** Stands for any number of items. */
export const ANY = Symbol('any');

/** A test for each character of a text, or for each name in a path. */
export type Pattern = readonly (typeof ANY | ((item: string) => boolean))[];

/** The pattern of a text in which `*` stands for anything, and `anyOne`, if given, for one character. */
export function characters(text: string, anyOne?: string): Pattern {
  return text
    .split('')
    .map((wanted) => (wanted === '*' ? ANY : (found: string) => wanted === anyOne || found === wanted));
}

/** Whether all the items fit a pattern. A repository writes the patterns, and could stall a regular expression for hours. */
export function fitsPattern(pattern: Pattern, items: ArrayLike<string>): boolean {
  let [part, item] = [0, 0];
  // Only the latest wildcard ever needs to take more.
  let retry: { part: number; item: number } | undefined;
  while (item < items.length) {
    const test = pattern[part];
    if (test === ANY) retry = { part: ++part, item };
    else if (test?.(items[item] as string)) [part, item] = [part + 1, item + 1];
    else if (retry) [part, item] = [retry.part, ++retry.item];
    else return false;
  }
  return pattern.slice(part).every((test) => test === ANY);
}
