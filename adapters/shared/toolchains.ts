import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import { ownTypeOf } from '../executors/git-paths.js';
import { findAuthorities } from './authorities.js';

type Environment = Readonly<NodeJS.ProcessEnv>;

/** These must run in a sandbox wherever they are installed. A version manager's shims call the last two. */
const PROGRAMS = ['git', 'node', 'asdf', 'mise'];

/** Package managers whose programs link to libraries all over their folder. */
const STORES = ['/opt/homebrew', '/home/linuxbrew/.linuxbrew', '/nix/store'];

/** Shims look for these in every folder above the one that they run in. */
const VERSION_FILES = ['.tool-versions', '.nvmrc', '.node-version', '.python-version', '.ruby-version'];

/** The folder in mise's state that notes whose settings the user trusts. */
export const MISE_TRUST = 'trusted-configs';

/** What lets commands in a sandbox run the user's tools, and trust the user's certificate authorities. */
export interface Toolchains {
  /** The real paths of programs, libraries and certificates, and of none of the user's other files. They need not exist. */
  readable: string[];
  /** The `PATH` with its links followed, as these may pass through folders that a sandbox does not show. */
  folders: string[];
  /** Where each link that the environment names leads. */
  links: Map<string, string>;
}

/** Finds them without running any, as a repository may choose what a shim runs. `cwd` is a real path. */
export async function findToolchains(files: Files, env: Environment, home: string, cwd: string): Promise<Toolchains> {
  const links = new Map<string, string>();
  const real = async (path: string): Promise<string> => {
    const target = await files.realPath(path).catch(() => path);
    if (target !== path) links.set(path, target);
    return target;
  };
  const entries = [...new Set((env.PATH ?? '').split(delimiter).filter(isAbsolute))];
  const found = await Promise.all(
    entries.map(async (entry) => {
      const folder = await real(entry);
      const given = await present(files, entry);
      const targets = await Promise.all(given.map(real));
      const linked = targets.filter((target, index) => basename(target) === basename(given[index] as string));
      // A repository may have put a link on the PATH, to what it wants to see.
      const programs = targets.filter((target) => PROGRAMS.includes(basename(target)));
      return { folders: [folder, ...linked.map(dirname)], programs };
    }),
  );
  const installed = found.flatMap(({ programs }) => programs).flatMap((program) => installOf(program, home));
  const named = await Promise.all([...managedPaths(env, home), ...(await findAuthorities(files, env))].map(real));
  return {
    readable: [...installed, ...named, ...(await versionFilesAbove(files, cwd)), ...STORES],
    folders: [...new Set(found.flatMap(({ folders }) => folders))],
    links,
  };
}

/** Where asdf, mise and Volta keep their files, under the variable that moves each. nvm and fnm have no shims. */
export function managerPaths(env: Environment, home: string) {
  return {
    ASDF_DATA_DIR: env.ASDF_DATA_DIR || join(home, '.asdf'),
    ASDF_CONFIG_FILE: env.ASDF_CONFIG_FILE || join(home, '.asdfrc'),
    MISE_DATA_DIR: env.MISE_DATA_DIR || join(env.XDG_DATA_HOME || join(home, '.local/share'), 'mise'),
    VOLTA_HOME: env.VOLTA_HOME || join(home, '.volta'),
  };
}

/** As `managerPaths`, for mise's settings and state. No sandbox shows these whole. */
export function miseFolders(env: Environment, home: string) {
  return {
    MISE_CONFIG_DIR: env.MISE_CONFIG_DIR || join(env.XDG_CONFIG_HOME || join(home, '.config'), 'mise'),
    MISE_STATE_DIR: env.MISE_STATE_DIR || join(env.XDG_STATE_HOME || join(home, '.local/state'), 'mise'),
  };
}

/** The versions that mise is set to, without the rest of its settings, where people keep secrets. */
export async function miseVersions(files: Files, env: Environment, home: string): Promise<string | undefined> {
  const folder = miseFolders(env, home).MISE_CONFIG_DIR;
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

/** What git and the shims read. */
function managedPaths(env: Environment, home: string): string[] {
  const under = (folder: string, names: string[]): string[] => names.map((name) => join(folder, name));
  const { ASDF_DATA_DIR: asdf, MISE_DATA_DIR: mise, ...whole } = managerPaths(env, home);
  return [
    join(env.XDG_CONFIG_HOME || join(home, '.config'), 'git/ignore'),
    join(home, '.tool-versions'),
    join(home, '.local/bin/mise'),
    join(miseFolders(env, home).MISE_STATE_DIR, MISE_TRUST),
    ...under(asdf, ['bin', 'lib', 'installs', 'plugins', 'shims']),
    ...under(mise, ['installs', 'migrations', 'plugins', 'shims']),
    ...Object.values(whole),
  ];
}

/** A repository may have made one a link, so none is followed. */
async function versionFilesAbove(files: Files, cwd: string): Promise<string[]> {
  const folder = dirname(cwd);
  if (folder === cwd) return [];
  const paths = (await files.list(folder)).flatMap((name) => (VERSION_FILES.includes(name) ? join(folder, name) : []));
  const types = await Promise.all(paths.map((path) => ownTypeOf(files, path)));
  return [...paths.filter((_, index) => types[index] === 'file'), ...(await versionFilesAbove(files, folder))];
}
