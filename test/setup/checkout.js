import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** The root of the repository. */
export const checkout = resolve(import.meta.dirname, '../..');

/** Reads the JSON file at a path given in parts. */
export function readJson(...parts) {
  return JSON.parse(readFileSync(join(...parts), 'utf8'));
}
