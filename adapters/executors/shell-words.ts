import { ReinsError } from '../../machines/contract/index.js';

/** Words as a POSIX shell reads them back unchanged. */
export function quote(...words: readonly (string | number)[]): string {
  return words
    .map(String)
    .map((word) => {
      // A shell would drop it, and so act on another path.
      if (word.includes('\0')) throw new ReinsError('invalid_options', 'A path or an argument has a NUL character.');
      return `'${word.replaceAll("'", "'\\''")}'`;
    })
    .join(' ');
}
