import { lstat, realpath } from 'node:fs/promises';
import { homedir, tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { ReinsError } from '../../machines/errors.js';
import { localFiles } from './local-files.js';
import { accessAt, isWithin, type Mount } from './mounts.js';

/** The paths that a session's sandbox treats otherwise than the rest of the system, which it shows read-only. */
export interface SandboxPaths {
  workspace: string;
  writable: readonly string[];
  readable: readonly string[];
  hidden: readonly string[];
}

/** They hold other programs' files, and sockets through which a command could be run outside. */
const SCRATCH = ['/tmp', '/var/tmp'];
const HIDDEN = ['/run', '/home', '/root'];
const USER_FOLDERS = ['XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_STATE_HOME', 'XDG_CACHE_HOME', 'XDG_RUNTIME_DIR'];

/** Where systems keep their name servers and, on NixOS, their programs. */
const NEEDED = ['/etc/resolv.conf', '/run/current-system'];

/** The mounts of a sandbox. Refuses a writable folder that would expose the user's home. */
export async function planMounts({ workspace, writable, readable, hidden }: SandboxPaths): Promise<Mount[]> {
  const homes = await existing([homedir(), userInfo().homedir]);
  const open = await existing([workspace, ...writable]);
  const exposed = open.find((folder) => homes.some((home) => isWithin(folder, home)));
  if (exposed) {
    const cause = `The sandbox would let the agent write to ${exposed}, which holds your whole home`;
    throw new ReinsError('invalid_options', `${cause}. Choose a folder inside it.`);
  }
  const users = USER_FOLDERS.flatMap((name) => process.env[name] || []);
  const secret = (await existing([...HIDDEN, ...homes, ...users, tmpdir(), ...hidden])).filter((path) => path !== '/');
  const as = (access: Mount['access'], paths: string[]): Mount[] => paths.map((path) => ({ path, access }));
  const mounts = [
    ...(await Promise.all(secret.map(hiding))),
    ...as('scratch', await existing(SCRATCH)),
    ...as('readable', [...(await existing(readable)), ...(await gitOf(workspace))]),
    ...as('writable', open),
  ];
  const needed = (await existing(NEEDED)).filter((path) => accessAt(mounts, path) === 'hidden');
  return [...mounts, ...as('readable', needed)];
}

async function hiding(path: string): Promise<Mount> {
  return { path, access: (await localFiles.typeOf(path)) === 'folder' ? 'hidden' : 'masked' };
}

/** Git runs the hooks and programs that this names, outside the sandbox. A link may be the agent's, so it is not followed. */
async function gitOf(workspace: string): Promise<string[]> {
  const path = join(workspace, '.git');
  const stats = await lstat(path).catch(() => undefined);
  return stats && !stats.isSymbolicLink() ? [path] : [];
}

async function existing(paths: readonly string[]): Promise<string[]> {
  return (await Promise.all(paths.map((path) => realpath(path).catch(() => [])))).flat();
}
