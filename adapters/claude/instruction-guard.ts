import { dirname, join, resolve } from 'node:path';
import type { Action, Files } from '../../machines/contract/index.js';
import { isWithin } from '../executors/mounts.js';
import {
  foldersUpFrom,
  type InstructionScope,
  MAX_INSTRUCTION_BYTES,
  presentIn,
  repositoryOf,
  targetOf,
} from '../shared/instructions.js';
import type { PathBase } from './actions.js';
import { MAX_IMPORT_DEPTH, resolveImport, rulesIn } from './user-instructions.js';

const NAMES = ['CLAUDE.md', 'CLAUDE.local.md', 'AGENTS.md', '.claude/CLAUDE.md', '.claude/AGENTS.md'];

/** A word of a command, with any quotes and escapes in it. */
const SHELL_WORD = /(?:\\.|"[^"]*"|'[^']*'|[^\s"'\\;&|<>()])+/g;

/**
 * Finds the instruction files that Claude Code must not load. It follows a `CLAUDE.md` that is a link to anywhere. It
 * keeps imports and rules inside the workspace by itself, unless the user has approved outside imports there.
 */
export class InstructionGuard {
  readonly #files: Files;
  readonly #scope: InstructionScope;
  readonly #home: string;
  readonly #followsImports: boolean;
  readonly #excluded = new Set<string>();
  /** With outside imports approved: a pattern for every file but those that may load. */
  #allOthers: string[] = [];

  constructor(files: Files, scope: InstructionScope, home: string, followsImports: boolean) {
    this.#files = files;
    this.#scope = scope;
    this.#home = home;
    this.#followsImports = followsImports;
  }

  /** The patterns for `claudeMdExcludes` that keep out what has been found. */
  get patterns(): string[] {
    return [...this.#allOthers, ...[...this.#excluded].map(patternFor)];
  }

  /** Looks at what loads at the start. */
  async start(): Promise<void> {
    const { cwd } = this.#scope;
    const { inside, outside } = await this.#inspect(foldersUpFrom(cwd));
    this.exclude(outside);
    if (!this.#followsImports) return;
    const repository = await repositoryOf(this.#files, cwd, this.#scope);
    const above = inside.filter((path) => !isWithin(repository, path)).map(patternFor);
    this.#allOthers = [`!{${[patternFor(repository), join(patternFor(repository), '**'), ...above].join()}}`];
  }

  /** The files that a call must not bring in, of those on the way down to a file that it names. */
  async strayFor({ paths = [], command = '' }: Action, base: PathBase): Promise<string[]> {
    const { cwd } = this.#scope;
    // Claude Code also takes a command such as `cat FILE` for a read.
    const words = (command.match(SHELL_WORD) ?? []).map((word) => word.replace(/\\(.)|["']/g, '$1'));
    const starts = [base.cwd, ...words.flatMap((word, at) => (words[at - 1] === 'cd' ? resolve(base.cwd, word) : []))];
    const named = starts.flatMap((start) => words.map((word) => resolve(start, word.replace(/^~(?=\/)/, base.home))));
    const folders = new Set([...paths, ...named].flatMap((path) => foldersUpFrom(dirname(path))));
    const { outside } = await this.#inspect([...folders].filter((folder) => folder !== cwd && isWithin(cwd, folder)));
    return outside;
  }

  /** Adds files to `patterns`, and tells whether any is new. */
  exclude(paths: readonly string[]): boolean {
    const { size } = this.#excluded;
    for (const path of paths) this.#excluded.add(path);
    return this.#excluded.size > size;
  }

  async #inspect(folders: string[]): Promise<{ inside: string[]; outside: string[] }> {
    const files = this.#files;
    const [inside, outside] = [new Set<string>(), new Set<string>()];

    const visit = async (path: string, repository: string, depth: number): Promise<void> => {
      const real = await targetOf(files, path, repository, this.#scope);
      if (!real) return void outside.add(path);
      if (inside.has(path) && depth > 0) return;
      inside.add(path).add(real);
      if (!this.#followsImports || depth === MAX_IMPORT_DEPTH) return;
      const names = possibleImports((await files.read(real, MAX_INSTRUCTION_BYTES * 64)) ?? '');
      const imports = [path, real].flatMap((from) => names.map((name) => resolveImport(name, from, this.#home)));
      for (const imported of new Set(imports))
        if ((await files.typeOf(imported)) === 'file') await visit(imported, repository, depth + 1);
    };

    await Promise.all(
      folders.map(async (folder) => {
        if ((await files.typeOf(folder)) !== 'folder') return;
        const own = (await presentIn(files, folder, NAMES)).map((name) => join(folder, name));
        if (this.#followsImports) own.push(...(await rulesIn(files, join(folder, '.claude'))));
        for (const path of own) await visit(path, await repositoryOf(files, folder, this.#scope), 0);
      }),
    );
    return { inside: [...inside], outside: [...outside] };
  }
}

/** An absolute path as a pattern. Claude Code takes a backslash for a separator, so nothing can be escaped. */
export function patternFor(path: string): string {
  return path.replace(/[*?[\]{}()!+@|,^$"'\\]/g, '?');
}

/** More than Claude Code takes for imports: whatever follows an `@`, up to each place where a name could end. */
function possibleImports(text: string): string[] {
  const both = `${text}\n${text.replace(/<!--[\s\S]*?-->/g, '')}`;
  const runs = new Set([...both.matchAll(/@(?=((?:\\ |\S){1,1024}))/g)].map(([, run = '']) => run));
  return [...runs].flatMap((run) => [...run.matchAll(/[^a-z\d]|$/gi)].map(({ index }) => run.slice(0, index)));
}
