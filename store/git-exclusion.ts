import { appendFileSync, existsSync, lstatSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { messageOf } from '../machines/contract/index.js';

const HEADING = "# Reins' own files";

/**
 * Keeps files out of `git add`, `git clean` and `git stash`, by listing them in the `info/exclude` of the repository
 * that they lie in, which git never tracks. It runs no program, and costs a few `stat` calls once they are listed.
 */
export class GitExclusion {
  readonly #paths: readonly string[];
  #done?: { top: string; file: string; state: string };
  #hasWarned = false;

  /** The paths are in one folder, which is given by its real path. */
  constructor(paths: readonly string[]) {
    this.#paths = paths;
  }

  /** Lists them if they are not, also in a repository that is newer than the last call. It never throws. */
  ensure(): void {
    try {
      const top = topAbove(this.#paths[0] as string);
      if (top === undefined) return;
      if (this.#done?.top === top && this.#done.state === stateOf(top, this.#done.file)) return;
      const file = excludeFileOf(top);
      if (file === undefined) return;
      addLines(
        file,
        this.#paths.map((path) => patternOf(relative(top, path))),
      );
      this.#done = { top, file, state: stateOf(top, file) };
    } catch (error) {
      if (this.#hasWarned) return;
      this.#hasWarned = true;
      const message = `Git could not be told to ignore ${this.#paths[0]}, so add it to .gitignore: ${messageOf(error)}`;
      process.emitWarning(message, { code: 'REINS_STORE' });
    }
  }
}

function topAbove(path: string): string | undefined {
  const folder = dirname(path);
  if (folder === path) return undefined;
  return existsSync(join(folder, '.git')) ? folder : topAbove(folder);
}

function stateOf(top: string, file: string): string {
  const stats = statSync(file, { throwIfNoEntry: false });
  return [statSync(join(top, '.git')).ino, stats?.ino, stats?.mtimeMs, stats?.size].join();
}

/** Nothing while `git init` is still at work, which writes `HEAD` after this file. */
function excludeFileOf(top: string): string | undefined {
  const follow = (file: string, label: string): string =>
    resolve(dirname(file), readFileSync(file, 'utf8').slice(label.length).trim());
  const dotGit = join(top, '.git');
  // In a submodule or a linked worktree it is a file, and a worktree shares the list of its repository.
  const own = statSync(dotGit).isDirectory() ? dotGit : follow(dotGit, 'gitdir:');
  if (!existsSync(join(own, 'HEAD'))) return undefined;
  return join(existsSync(join(own, 'commondir')) ? follow(join(own, 'commondir'), '') : own, 'info', 'exclude');
}

/** The line that ignores a path from a repository's root. A line break cannot be escaped, so it is matched as any character. */
export function patternOf(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}`;
}

function addLines(file: string, lines: string[]): void {
  const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const present = new Set(text.split(/\r?\n/));
  const missing = [HEADING, ...lines].filter((line) => !present.has(line));
  if (missing.every((line) => line === HEADING)) return;
  const link = [dirname(file), file].find((path) => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink());
  if (link) throw new Error(`${link} is a link, and may lead to a tracked file.`);
  mkdirSync(dirname(file), { recursive: true });
  appendFileSync(file, `${/(^|\n)$/.test(text) ? '' : '\n'}${missing.join('\n')}\n`);
}
