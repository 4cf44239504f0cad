// For an outsider's text in a column that is not JSON. PostgreSQL rejects NUL, and no database keeps a lone surrogate.
// Each is stored as U+0001 and four hex digits, as is U+0001 itself.

const MARK = '\u0001';
const UNSTORABLE = new RegExp(`[\\0${MARK}\\p{Cs}]`, 'gu');
const ESCAPED = new RegExp(`${MARK}([0-9a-f]{4})`, 'g');

/** A string as a database can hold it. */
export function escapeText(text: string): string {
  return text.replace(UNSTORABLE, (unit) => MARK + unit.charCodeAt(0).toString(16).padStart(4, '0'));
}

/** The string that `escapeText` was given. */
export function unescapeText(text: string): string {
  return text.replace(ESCAPED, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}
