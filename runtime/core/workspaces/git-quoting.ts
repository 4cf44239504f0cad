const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };

/** The path that git has printed, in quotes if it has unusual characters. */
export function unquote(path: string): string {
  if (!path.startsWith('"')) return path;
  const byteOf = (_: string, octal: string | undefined, letter: string): string =>
    octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPES[letter] ?? letter);
  const bytes = Buffer.from(path.slice(1, -1)).toString('latin1');
  return Buffer.from(bytes.replace(/\\(?:([0-7]{3})|(.))/g, byteOf), 'latin1').toString();
}

/** The folders that a path lies in, each as git would print it. */
export function foldersOf(path: string): string[] {
  const names = path.replace(/^"/, '').split('/');
  const folders = names.slice(1).map((_, last) => names.slice(0, last + 1).join('/'));
  return folders.map((folder) => (folder.includes('\\') ? `"${folder}"` : folder));
}
