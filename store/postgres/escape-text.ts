// PostgreSQL's text has no NUL and no lone surrogate. Each is stored as U+0001 and four hex digits, as is U+0001
// itself. JSON holds none of the three, so it is stored as it is.

const MARK = '\u0001';
const UNSTORABLE = new RegExp(`[\\0${MARK}\\p{Cs}]`, 'gu');
const ESCAPED = new RegExp(`${MARK}([0-9a-f]{4})`, 'g');

/** A string as PostgreSQL can hold it. */
export function escapeText(text: string): string {
  return text.replace(UNSTORABLE, (unit) => MARK + unit.charCodeAt(0).toString(16).padStart(4, '0'));
}

/** The string that `escapeText` was given. */
export function unescapeText(text: string): string {
  return text.replace(ESCAPED, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}
