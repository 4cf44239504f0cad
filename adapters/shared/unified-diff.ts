import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';

/** Diffing is quadratic and blocks every session, so a larger change is shown as the whole file replaced. */
const MAX_CHANGED_LINES = 1000;

/** The diff of one file. `before` is undefined for a new one. */
export function unifiedDiff(path: string, before: string | undefined, after: string): string {
  const from = before === undefined ? '/dev/null' : path;
  const options = { context: 3, maxEditLength: MAX_CHANGED_LINES, headerOptions: FILE_HEADERS_ONLY };
  const patch = createTwoFilesPatch(from, path, before ?? '', after, undefined, undefined, options);
  if (patch !== undefined) return patch;
  const [removed, added] = [wholeSide('-', before ?? ''), wholeSide('+', after)];
  return `--- ${from}\n+++ ${path}\n@@ ${removed.range} ${added.range} @@\n${removed.body}${added.body}`;
}

function wholeSide(sign: string, text: string): { range: string; body: string } {
  const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const ending = text === '' || text.endsWith('\n') ? '' : '\n\\ No newline at end of file\n';
  return {
    range: `${sign}${Math.min(1, lines.length)},${lines.length}`,
    body: lines.map((line) => sign + line).join('') + ending,
  };
}
