import { realpath } from 'node:fs/promises';
import { resolve, sep } from 'node:path';

/** A line that the `grep` tool found. */
interface Match {
  entry: { path: string };
  line: number;
  text: string;
}

/** What the `grep` tool returns. */
export interface GrepResult {
  output?: unknown;
  content?: unknown;
  metadata?: object;
}

/** Takes out of a search's result what it found in denied paths and in Reins' own files. A search of one of those has been asked about. */
export async function dropPrivateMatches(
  result: GrepResult,
  searched: string,
  { cwd, privatePaths, deniedPaths }: { cwd: string; privatePaths: readonly string[]; deniedPaths: string[] },
): Promise<void> {
  const root = await realpath(resolve(cwd, searched)).catch(() => cwd);
  const hidden = privatePaths.filter((path) => path.startsWith(root.replace(/\/?$/, sep)));
  const denied = deniedPaths.map((source) => new RegExp(source, 'is'));
  if (hidden.length + denied.length === 0) return;
  const matches = result.output as Match[];
  const files = await Promise.all(
    matches.map(({ entry }) => realpath(resolve(cwd, entry.path)).catch(() => undefined)),
  );
  const isShown = (file?: string): boolean =>
    !!file &&
    !denied.some((pattern) => pattern.test(file)) &&
    !hidden.some((path) => `${file}${sep}`.startsWith(path + sep));
  const kept = matches.filter((_, index) => isShown(files[index]));
  if (kept.length === matches.length) return;
  const lines = kept.map(({ entry, line, text }) => `${resolve(cwd, entry.path)}:${line}: ${text.trimEnd()}`);
  const isTruncated = Object(result.metadata).truncated === true;
  result.output = kept;
  result.content =
    [...lines, ...(isTruncated ? ['(There may be more. Search a narrower path.)'] : [])].join('\n') ||
    'No matches found';
  result.metadata = { ...result.metadata, matches: kept.length };
}
