import { homedir } from 'node:os';
import { delimiter, join, relative } from 'node:path';
import { localFiles } from '../../../adapters/executors/local-files.js';
import { isWithin } from '../../../adapters/executors/mounts.js';
import type { SandboxPaths } from '../../../adapters/executors/sandbox-plan.js';
import { findToolchains } from '../../../adapters/shared/toolchains.js';
import type { InstructionSettings } from '../../../machines/contract/index.js';
import type { Placement } from '../options/stored-options.js';
import type { ExecutorOptions } from '../options/workspace-options.js';
import type { Services } from '../session/services.js';
import { instructionsAbove } from './instruction-paths.js';
import { movedLoginFolders } from './provision.js';

/** What is known of a sandbox's program. */
export interface Occupant {
  /** The folder that its workspace is, or was made from. */
  source: string;
  env: NodeJS.ProcessEnv;
  /** The folders of its skills. */
  skills?: string[];
  /** The login of which it has a copy. */
  lent?: string;
  /** Its settings that can name instruction files. */
  layout?: InstructionSettings;
  seed?: Record<string, string>;
}

/** What a sandbox shows and hides. */
export async function sandboxPaths(
  { writable = [], readable = [], hidden = [] }: Extract<ExecutorOptions, { type: 'sandbox' }>,
  { source, env: own, skills = [], lent, layout, seed = {} }: Occupant,
  { registry }: Services,
  place: Placement & { home: string },
  privatePaths: readonly string[],
): Promise<SandboxPaths> {
  const { cwd, home, worktree } = place;
  const logins = registry.adapters.flatMap(({ home: { login } = {} }) =>
    login ? movedLoginFolders(login).flatMap((folder) => (folder ? [folder, join(folder, login.file)] : [])) : [],
  );
  const env = { ...process.env, ...own };
  // The agent may have put a link there, to what it wants to see.
  const isOpen = (folder: string): boolean => [source, cwd, home, ...writable].some((open) => isWithin(open, folder));
  const PATH = env.PATH?.split(delimiter)
    .filter((folder) => !isOpen(folder))
    .join(delimiter);
  const usersHome = await localFiles.realPath(homedir());
  const tools = await findToolchains(localFiles, { ...env, PATH }, usersHome, cwd);
  // An agent may be set up to load another's.
  const patterns = new Set(registry.adapters.flatMap(({ instructionFiles = [] }) => instructionFiles));
  const scope = { cwd, home: usersHome, env: {}, privatePaths, deniedPaths: [] };
  const instructions = await instructionsAbove([...patterns], { layout, home, seed, env }, scope, isOpen);
  return {
    workspace: cwd,
    tools: {
      readable: [...tools.readable, ...instructions.readable],
      links: new Map([...tools.links, ...instructions.links]),
    },
    writable: [home, ...writable],
    readable: [...skills, ...readable],
    repository: worktree ? [worktree.path, worktree.gitDir] : [],
    secret: [...privatePaths, ...logins.filter((path) => !isWithin(home, path)), lent ?? []].flat(),
    hidden: [...hidden, ...(await inWorktree(hidden, source, place))],
  };
}

/** The copies that a worktree has of paths in the repository around `source`. */
async function inWorktree(paths: readonly string[], source: string, { cwd, worktree }: Placement): Promise<string[]> {
  if (!worktree) return [];
  const real = await Promise.all(paths.map((path) => localFiles.realPath(path).catch(() => path)));
  return real
    .map((path) => join(cwd, relative(source, path)))
    .filter((copy) => isWithin(worktree.path, copy) && !isWithin(copy, cwd));
}
