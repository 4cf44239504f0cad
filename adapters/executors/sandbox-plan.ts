import { realpath } from 'node:fs/promises';
import { homedir, tmpdir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { ReinsError } from '../../machines/contract/index.js';
import { committableTrees, gitPaths, withSubmodules } from './git-paths.js';
import { localFiles } from './local-files.js';
import { accessAt, isUnseen, isWithin, type Mount } from './mounts.js';

/** The paths that a session's sandbox treats otherwise than the rest of the system, which it shows read-only. */
export interface SandboxPaths {
  workspace: string;
  writable: readonly string[];
  readable: readonly string[];
  /** Hidden whatever else would show them, but for what is listed inside them. */
  hidden: readonly string[];
  /** Read-only where they would be writable. */
  frozen?: readonly string[];
  /** Hidden like the user's home. */
  secret: readonly string[];
  /** Readable like the workspace's git folder, so unless they are `hidden`. */
  repository: readonly string[];
  /** Tools, certificates and instructions. They are readable where only the hiding of the user's home is in the way. */
  tools?: { readable: readonly string[]; links: ReadonlyMap<string, string> };
}

/** They hold other programs' files, and sockets through which a command could be run outside. */
const SCRATCH = ['/tmp', '/var/tmp'];
const HIDDEN = ['/run', '/home', '/root'];
const USER_FOLDERS = ['XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_STATE_HOME', 'XDG_CACHE_HOME', 'XDG_RUNTIME_DIR'];

/** Where systems keep their name servers and, on NixOS, their programs. */
const NEEDED = ['/etc/resolv.conf', '/run/current-system'];

/** The mounts of a sandbox. Refuses a writable folder that would expose the user's home. */
export async function planMounts(paths: SandboxPaths): Promise<Mount[]> {
  const { workspace, writable, readable, hidden, repository } = paths;
  const homes = await existing([homedir(), userInfo().homedir]);
  const open = await existing([workspace, ...writable]);
  const exposed = open.find((folder) => homes.some((home) => isWithin(folder, home)));
  if (exposed) {
    const cause = `The sandbox would let the agent write to ${exposed}, which holds your whole home`;
    throw new ReinsError('invalid_options', `${cause}. Choose a folder inside it.`);
  }
  const users = USER_FOLDERS.flatMap((name) => process.env[name] || []);
  const secret = (await existing([...HIDDEN, ...homes, ...users, tmpdir(), ...paths.secret])).filter(
    (path) => path !== '/',
  );
  const as = (access: Mount['access'], paths: string[]): Mount[] => paths.map((path) => ({ path, access }));
  const scratch = await existing(SCRATCH);
  const listed = [
    ...as('readable', await existing(readable)),
    ...as('writable', open),
    ...(await Promise.all((await existing(hidden)).filter((path) => path !== '/').map(hiding))),
  ];
  // Git runs the hooks and programs that its folder names, outside the sandbox, so that is never writable unasked.
  const ofGit = [...(await existing(repository)), ...(await gitPaths(workspace, open, ['/', ...scratch, ...homes]))];
  const closed = await existing(paths.secret);
  const tools = (await existing(paths.tools?.readable ?? [])).filter(
    (path) =>
      ![...open, ...closed].some((folder) => isWithin(folder, path)) &&
      ![...secret, ...scratch].some((folder) => isWithin(path, folder) && !closed.includes(folder)),
  );
  const mounts = [
    ...(await Promise.all(secret.map(hiding))),
    ...as('scratch', scratch),
    ...as(
      'readable',
      [...ofGit, ...tools].filter((path) => !isUnseen(listed, path)),
    ),
    ...listed,
  ];
  const needed = (await existing(NEEDED)).filter((path) => accessAt(mounts, path) === 'hidden');
  const frozen = (await existing(paths.frozen ?? [])).flatMap((path) => [
    path,
    ...open.filter((folder) => isWithin(path, folder)),
  ]);
  // Git LFS writes to its folder even for `git status`.
  const ofLfs = (await Promise.all(ofGit.map(withSubmodules))).flat().map((folder) => join(folder, 'lfs'));
  const lfs = (await existing(ofLfs)).filter((path) => ofLfs.includes(path) && accessAt(mounts, path) === 'readable');
  const all = [
    ...mounts,
    ...as('scratch', lfs),
    ...as('readable', [...needed, ...frozen.filter((path) => accessAt(mounts, path) === 'writable')]),
  ];
  const isBarred = (tree: string): boolean =>
    isUnseen(listed, tree) ||
    [...secret, ...scratch].some((folder) => isWithin(tree, folder) && !closed.includes(folder));
  return readyForCommits(all, workspace, isBarred);
}

/**
 * Git takes a file that it cannot find for deleted, and passes over one that it may not look for. So where the agent can
 * commit, the whole working tree is shown, and the hidden folders in it are locked.
 */
async function readyForCommits(
  mounts: Mount[],
  workspace: string,
  isBarred: (tree: string) => boolean,
): Promise<Mount[]> {
  const trees = (await committableTrees(workspace, mounts)).map(({ top }) => top);
  const unseen = trees.filter((tree) => isUnseen(mounts, tree));
  const barred = unseen.find(isBarred);
  if (barred) {
    const cause = `The sandbox hides ${barred}, so a commit to its repository would delete the files outside the workspace`;
    throw new ReinsError('invalid_options', `${cause}. Take its git folder out of "writable".`);
  }
  const isLockable = async ({ path, access }: Mount): Promise<boolean> =>
    access === 'hidden' &&
    !mounts.some((inner) => isWithin(path, inner.path) && !isUnseen(mounts, inner.path)) &&
    (await committableTrees(dirname(path), mounts)).length > 0;
  const locking = mounts.map(
    async (mount): Promise<Mount> => ((await isLockable(mount)) ? { ...mount, access: 'locked' } : mount),
  );
  return [...(await Promise.all(locking)), ...unseen.map((path): Mount => ({ path, access: 'readable' }))];
}

async function hiding(path: string): Promise<Mount> {
  return { path, access: (await localFiles.typeOf(path)) === 'folder' ? 'hidden' : 'masked' };
}

async function existing(paths: readonly string[]): Promise<string[]> {
  return (await Promise.all(paths.map((path) => realpath(path).catch(() => [])))).flat();
}
