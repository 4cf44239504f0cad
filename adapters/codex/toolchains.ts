import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import type { Environment } from './environment.js';

/** These must run in the sandbox wherever they are installed. A version manager's shims call the last two. */
const PROGRAMS = ['git', 'node', 'asdf', 'mise'];

/** Package managers whose programs link to libraries all over their folder. */
const STORES = ['/opt/homebrew', '/home/linuxbrew/.linuxbrew', '/nix/store'];

/** What lets commands in the sandbox run the user's `git` and `node`. */
export interface Toolchains {
  /** Programs and their libraries, and none of the user's other files. They need not exist. */
  readable: string[];
  /** The `PATH` with its links followed, as these may pass through folders that the sandbox does not show. */
  folders: string[];
}

/** Finds them without running any, as a repository may choose what a shim runs. */
export async function findToolchains(files: Files, env: Environment, home: string): Promise<Toolchains> {
  const real = (path: string): Promise<string> => files.realPath(path).catch(() => path);
  const entries = [...new Set((env.PATH ?? '').split(delimiter).filter(isAbsolute))];
  const found = await Promise.all(
    entries.map(async (entry) => {
      const folder = await real(entry);
      const given = await present(files, folder);
      const targets = await Promise.all(given.map(real));
      const linked = targets.filter((target, index) => basename(target) === basename(given[index] as string));
      // A repository may have put a link on the PATH, to what it wants to see.
      const programs = targets.filter((target) => PROGRAMS.includes(basename(target)));
      return { folders: [folder, ...linked.map(dirname)], programs };
    }),
  );
  const installed = found.flatMap(({ programs }) => programs).flatMap((program) => installOf(program, home));
  const managed = await Promise.all(managedPaths(env, home).map(real));
  return {
    readable: [...installed, ...managed, ...STORES],
    folders: [...new Set(found.flatMap(({ folders }) => folders))],
  };
}

/** The versions that mise is set to, without the rest of its settings, where people keep secrets. */
export async function miseVersions(files: Files, env: Environment, home: string): Promise<string | undefined> {
  const folder = env.MISE_CONFIG_DIR || join(env.XDG_CONFIG_HOME || join(home, '.config'), 'mise');
  const settings = await files.read(env.MISE_GLOBAL_CONFIG_FILE || join(folder, 'config.toml'));
  return settings && /^\uFEFF?[ \t]*(\[tools\].*(\r?\n(?![ \t]*\[).*)*)/m.exec(settings)?.[1];
}

async function present(files: Files, folder: string): Promise<string[]> {
  const paths = PROGRAMS.map((name) => join(folder, name));
  const types = await Promise.all(paths.map((path) => files.typeOf(path)));
  return paths.filter((_, index) => types[index] === 'file');
}

/** A program in a `bin` folder of its own comes with what lies beside that. The user's own `bin` holds their scripts. */
function installOf(program: string, home: string): string[] {
  const prefix = dirname(dirname(program));
  const isShared = basename(dirname(program)) !== 'bin' || [home, join(home, '.local')].includes(prefix);
  return isShared ? [program] : ['bin', 'lib', 'libexec'].map((name) => join(prefix, name));
}

/** What git and the shims of asdf, mise and Volta read. nvm and fnm have no shims. */
function managedPaths(env: Environment, home: string): string[] {
  const under = (folder: string, names: string[]): string[] => names.map((name) => join(folder, name));
  const dataHome = env.XDG_DATA_HOME || join(home, '.local/share');
  return [
    join(env.XDG_CONFIG_HOME || join(home, '.config'), 'git/ignore'),
    join(home, '.tool-versions'),
    join(home, '.local/bin/mise'),
    join(env.XDG_STATE_HOME || join(home, '.local/state'), 'mise/trusted-configs'),
    ...under(env.ASDF_DATA_DIR || join(home, '.asdf'), ['bin', 'lib', 'installs', 'plugins', 'shims']),
    ...under(env.MISE_DATA_DIR || join(dataHome, 'mise'), ['installs', 'migrations', 'shims']),
    env.VOLTA_HOME || join(home, '.volta'),
  ];
}
