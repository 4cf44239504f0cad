/**
 * The last thing in a model's answer that is meant as JSON, since a model corrects itself and ends with its answer.
 * If that is broken, the list is empty: an earlier value may be an example, or a verdict that was taken back.
 */
export function extractJson(text: string): [unknown] | [] {
  const whole = parsed(text);
  return whole.length > 0 ? whole : parsed(lastCandidate(text));
}

/** A fenced block, or what opens like an object or an array. */
const OPENING = /^ *```([\w-]*) *\r?\n(.*?)^ *```|\{\s*(?:["'}]|\w+\s*:)|\[\s*(?:["'{[\]\d-]|true|false|null)/gms;

function lastCandidate(text: string): string {
  const opening = new RegExp(OPENING);
  let last = '';
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const [, language, body] = match;
    if (body !== undefined) {
      if (language?.startsWith('json') || /^\s*[[{]/.test(body) || parsed(body).length > 0) last = body;
      continue;
    }
    // What breaks off is skipped whole, or a part of it would pass for the answer.
    opening.lastIndex = endOfBrackets(text, match.index);
    const found = text.slice(match.index, opening.lastIndex);
    if (/["{]/.test(found) || standsApart(text, match.index, opening.lastIndex)) last = found;
  }
  return last;
}

/** Tells an array from a checkbox, a citation or a type such as `string[]`. */
function standsApart(text: string, start: number, end: number): boolean {
  const near = 80;
  return (
    /(^|[\n:])[ `*]*$/.test(text.slice(Math.max(0, start - near), start)) &&
    /^[ `*.]*(\r?\n|$)/.test(text.slice(end, end + near))
  );
}

function parsed(text: string): [unknown] | [] {
  try {
    return [JSON.parse(text.trim())];
  } catch {
    return [];
  }
}

function endOfBrackets(text: string, start: number): number {
  let depth = 0;
  let quoted = false;
  for (let index = start; index < text.length; index++) {
    const character = text[index];
    if (character === '"') quoted = !quoted;
    else if (quoted) index += character === '\\' ? 1 : 0;
    else if (character === '{' || character === '[') depth++;
    else if ((character === '}' || character === ']') && --depth === 0) return index + 1;
  }
  return text.length;
}
