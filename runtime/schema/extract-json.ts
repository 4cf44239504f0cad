/**
 * The JSON values in a model's answer, likeliest first: the whole text, else its fenced blocks, else the objects and
 * arrays among its prose. Later ones come first, since a model corrects itself and ends with its answer.
 */
export function extractJson(text: string): unknown[] {
  const whole = parsed(text);
  if (whole.length > 0) return whole;
  const fenced = [...text.matchAll(/^ *```[\w-]* *\r?\n(.*?)^ *```/gms)].flatMap(([, body = '']) => parsed(body));
  return (fenced.length > 0 ? fenced : bracketed(text)).reverse();
}

/** A list of the one value that a text holds, or of none. */
function parsed(text: string): unknown[] {
  try {
    return [JSON.parse(text.trim())];
  } catch {
    return [];
  }
}

function bracketed(text: string): unknown[] {
  const values: unknown[] = [];
  // What starts like JSON and breaks off is skipped whole, or a part of it would pass for the answer.
  const opening = /\{\s*["}]|\[\s*(?:["{[\]\d-]|true|false|null)/g;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const end = endOfBrackets(text, match.index);
    values.push(...parsed(text.slice(match.index, end)));
    opening.lastIndex = end;
  }
  return values;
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
