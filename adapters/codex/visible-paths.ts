import { dirname, join, resolve } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import { gitPaths, ownTypeOf } from '../executors/git-paths.js';
import { isWithin } from '../executors/mounts.js';
import type { CodexSettings } from './options.js';
import type { Entry } from './owner-settings.js';

/** The parts of Codex's `:minimal` in which people also keep homes and applications. */
const SYSTEM = ['/etc', '/private/etc', '/usr'];

/** The real paths that decide what a command in the sandbox sees. */
export interface ViewPaths {
  homes: readonly string[];
  /** Without these, no command runs. */
  needed: readonly string[];
  /** Shown unless the owner denies them. */
  useful: readonly string[];
  secret: readonly string[];
  denied: readonly Entry[];
  /** Other programs' temporary files, where the sandbox would open them. */
  sharedTemp: readonly string[];
  /** The session's own folder for temporary files. */
  scratch: string;
}

/** What to show beside the system and the workspace, and the secrets that all of that would show too. */
export async function planView(
  files: Files,
  { cwd, privatePaths }: CodexSettings,
  { homes, needed, useful, secret, denied, sharedTemp, scratch }: ViewPaths,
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

  const exposed = [...new Set([...privatePaths, ...secret, ...personal.flat()])].filter(
    (path) => !isWithin(path, cwd) && isShown([cwd, ...SYSTEM, ...extra], path),
  );
  const kept = [cwd, scratch, ...extra];
  const others = await Promise.all(sharedTemp.map((folder) => allBut(files, folder, kept)));
  const closed = await existing(files, [...exposed, ...others.flat()]);
  // An entry for reading keeps anything new from being written there.
  const partlyClosed = sharedTemp.filter((folder) => !closed.includes(folder) && !isWithin(cwd, folder));
  return {
    // An entry for `.git` inside the workspace would only keep approved commands from writing there.
    readable: [...partlyClosed, ...extra.filter((path) => !isWithin(cwd, path) || isShown(closed, path))],
    closed: closed.filter((path) => !extra.includes(path) && !closed.some((other) => isAbove(other, path))),
    missing: exposed.filter((path) => privatePaths.includes(path) && !isShown(closed, path)),
  };
}

/** A folder, or else what it holds beside the way to some paths. An approved command gets into no folder that is closed. */
async function allBut(files: Files, folder: string, kept: readonly string[]): Promise<string[]> {
  if (isShown(kept, folder)) return [];
  if (!kept.some((path) => isWithin(folder, path))) return [folder];
  return (await Promise.all((await files.list(folder)).map((name) => allBut(files, join(folder, name), kept)))).flat();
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
