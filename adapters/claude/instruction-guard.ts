import { dirname, join } from 'node:path';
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
import { foldersNamedIn } from './named-folders.js';
import { INSTRUCTION_NAMES } from './options.js';
import { MAX_IMPORT_DEPTH, markdownIn, resolveImport } from './user-instructions.js';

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
    return [...this.#allOthers, ...[...this.#excluded].flatMap((path) => spellingsOf(path, this.#scope.cwd))];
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
    const isInside = (folder: string): boolean => isWithin(cwd, folder);
    const starts = new Set([cwd, ...foldersUpFrom(base.cwd).filter(isInside)]);
    // Claude Code also takes a command such as `cat FILE` for a read.
    const named = command ? [...starts, ...(await foldersNamedIn(this.#files, command, [...starts]))] : [];
    const folders = new Set([...paths.flatMap((path) => foldersUpFrom(dirname(path))), ...named]);
    const { outside } = await this.#inspect([...folders].filter((folder) => folder !== cwd && isInside(folder)));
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
        const own = (await presentIn(files, folder, INSTRUCTION_NAMES)).map((name) => join(folder, name));
        if (this.#followsImports) own.push(...(await markdownIn(files, join(folder, '.claude/rules'))));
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

/** Claude Code matches a path as the call spelt it, and macOS takes any case and either form of accents. */
function spellingsOf(path: string, cwd: string): string[] {
  if (!isWithin(cwd, path)) return [patternFor(path)];
  const below = path.slice(cwd.length);
  const inAnyCase = (letter: string): string => `[${letter.toLowerCase()}${letter.toUpperCase()}]`;
  const forms = [...new Set([below.normalize('NFC'), below.normalize('NFD')])].map(patternFor);
  return [patternFor(path), ...forms.map((form) => patternFor(cwd) + form.replace(/[\p{Ll}\p{Lu}]/gu, inAnyCase))];
}

/** More than Claude Code takes for imports: whatever follows an `@`, up to each place where a name could end. */
function possibleImports(text: string): string[] {
  const both = `${text}\n${text.replace(/<!--[\s\S]*?-->/g, '')}`;
  const runs = new Set([...both.matchAll(/@(?=((?:\\ |\S){1,1024}))/g)].map(([, run = '']) => run));
  return [...runs].flatMap((run) => [...run.matchAll(/[^a-z\d]|$/gi)].map(({ index }) => run.slice(0, index)));
}
