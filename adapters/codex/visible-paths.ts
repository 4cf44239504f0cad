import { dirname, join, resolve } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import { gitPaths, ownTypeOf } from '../executors/git-paths.js';
import { isWithin } from '../executors/mounts.js';
import type { CodexSettings } from './options.js';
import type { Entry } from './owner-settings.js';

/** The parts of Codex's `:minimal` in which people also keep homes and applications. */
const SYSTEM = ['/etc', '/private/etc', '/usr'];

/** On macOS it has these too, by their real paths. */
const MAC_SCRATCH = ['/private/tmp', '/private/var/tmp'];

/** The real paths that decide what a command in the sandbox sees. */
export interface ViewPaths {
  homes: readonly string[];
  /** Without these, no command runs. */
  needed: readonly string[];
  /** Shown unless the owner denies them. */
  useful: readonly string[];
  secret: readonly string[];
  denied: readonly Entry[];
}

/** What to show beside the system and the workspace, and the secrets that all of that would show too. */
export async function planView(
  files: Files,
  { cwd, privatePaths }: CodexSettings,
  { homes, needed, useful, secret, denied }: ViewPaths,
): Promise<{ readable: string[]; closed: string[]; missing: string[] }> {
  const [ofGit, personal] = await Promise.all([
    gitPaths(cwd, [], ['/', ...homes], files),
    Promise.all(homes.map((home) => (isShown([cwd], home) ? personalPaths(files, home) : []))),
  ]);
  const deniedPaths = denied.flatMap(({ base, below = '.' }) =>
    base.startsWith(':') ? [] : resolve(base.replace(/^~(?=\/|$)/, homes[0] as string), below),
  );
  const wanted = [...new Set([...useful, ...ofGit])].filter((path) => !isShown([...deniedPaths, ...SYSTEM], path));
  const extra = [...needed, ...(await existing(files, wanted))];

  const exposedBy = (folders: string[]): string[] =>
    [...new Set([...privatePaths, ...secret, ...personal.flat()])].filter(
      (path) => !isWithin(path, cwd) && isShown([cwd, ...SYSTEM, ...extra, ...folders], path),
    );
  // To close a path there that does not exist would cost every session's approved commands their network.
  const [exposed, closed] = [exposedBy([]), await existing(files, exposedBy(MAC_SCRATCH))];
  return {
    // An entry for `.git` inside the workspace would only keep approved commands from writing there.
    readable: extra.filter((path) => !isWithin(cwd, path) || isShown(closed, path)),
    closed: closed.filter((path) => !extra.includes(path) && !closed.some((other) => isAbove(other, path))),
    missing: exposed.filter((path) => privatePaths.includes(path) && !isShown(closed, path)),
  };
}

/** Codex runs each command through its own program, which comes with helpers such as `rg` if it is a package's. */
export async function ownInstall(files: Files, started: string): Promise<string> {
  // On macOS it is known only by the name that started it, which may be Homebrew's link.
  const program = await files.realPath(started);
  const folder = dirname(dirname(program));
  return (await files.typeOf(join(folder, 'codex-package.json'))) ? folder : program;
}

/** Where programs keep a user's keys, logins and history. */
async function personalPaths(files: Files, home: string): Promise<string[]> {
  const names = (await files.list(home)).filter((name) => /^(\.(?!git(ignore)?$)|Library$|snap$)/.test(name));
  return Promise.all(names.map((name) => files.realPath(join(home, name)).catch(() => join(home, name))));
}

/** A link would show, or hide, whatever it leads to. */
async function existing(files: Files, paths: readonly string[]): Promise<string[]> {
  const types = await Promise.all(paths.map((path) => ownTypeOf(files, path)));
  return paths.filter((_, index) => types[index] === 'file' || types[index] === 'folder');
}

function isShown(folders: readonly string[], path: string): boolean {
  return folders.some((folder) => isWithin(folder, path));
}

function isAbove(folder: string, path: string): boolean {
  return folder !== path && isWithin(folder, path);
}
