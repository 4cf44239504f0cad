import { stripVTControlCharacters } from 'node:util';
import stringWidth from 'string-width';
import { spell, UNSEEN } from './invisible-characters.js';

/** Controls other than newline and tab, and the two overrides of text direction. */
const ACTIVE = /[^\P{Cc}\n\t]|[\u202d\u202e]/gu;

const SUMMARY_LENGTH = 200;

/** Text to read: escapes and controls are dropped. An escape split over two calls leaves only harmless letters. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text).replace(ACTIVE, '');
}

/** Text to decide on: nothing is dropped, and what could not be seen is spelled out, as `<U+001B>`. */
export function exactText(text: string): string {
  return text.replace(UNSEEN, spell);
}

/** The start of a text's first line, with a mark if there is more. */
export function summary(text: string): string {
  const whole = text.trim();
  const [line = ''] = whole.slice(0, SUMMARY_LENGTH).split('\n');
  return exactText(line) + (line.length < whole.length ? ' …' : '');
}

/** A line cut to some columns, with a mark at the end that gave way. */
export function clip(line: string, width: number, cut: 'start' | 'end' = 'end'): string {
  if (stringWidth(line) <= width) return line;
  const characters = cut === 'end' ? [...line] : [...line].reverse();
  let left = width - 1;
  const kept = characters.filter((character) => {
    left -= stringWidth(character);
    return left >= 0;
  });
  return cut === 'end' ? `${kept.join('')}…` : `…${kept.reverse().join('')}`;
}

/** JSON, on one line unless indented, that parses to the same value and is safe to print. `JSON.stringify` escapes only C0 controls. */
export function jsonLine(value: unknown, indent = 0): string {
  const escaped = (character: string): string =>
    character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return `${JSON.stringify(value, null, indent).replace(UNSEEN, escaped)}\n`;
}
