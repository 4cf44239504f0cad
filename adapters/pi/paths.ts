import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/** What Pi resolves a path against. */
export interface PathBase {
  cwd: string;
  home: string;
}

const UNICODE_SPACE = /[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g;

/** A path as Pi's `write` takes it. Throws, as Pi does, for a `file:` URL that names no local file. */
export function resolvePath(path: string, { cwd, home }: PathBase): string {
  if (/^~(\/|$)/.test(path)) return resolve(join(home, path.slice(1)));
  return resolve(cwd, path.startsWith('file://') ? fileURLToPath(path) : path);
}

/**
 * What a path may mean to Pi's other tools, as it is written first. They take the first that exists, so a name that is
 * missing from the workspace can stand for a link that leads out of it.
 */
export function readingsOf(path: string, base: PathBase): string[] {
  const candidates = spellings(path.startsWith('file://') ? fileURLToPath(path) : path);
  return [...new Set([path, ...candidates].map((spelling) => resolvePath(spelling, base)))];
}

/** A path in which every kind of space is the usual one. */
export function withPlainSpaces(path: string): string {
  return path.replace(UNICODE_SPACE, ' ');
}

/** In the order that Pi tries them. They are what macOS makes of the names of screenshots. */
function spellings(path: string): string[] {
  const curl = (name: string): string => name.replaceAll("'", '\u2019');
  return [path, withPlainSpaces(path)].flatMap((name) => [
    name,
    name.replace(/ (AM|PM)\./gi, '\u202F$1.'),
    name.normalize('NFD'),
    curl(name),
    curl(name.normalize('NFD')),
  ]);
}
