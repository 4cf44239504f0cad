import { dirname, join, sep } from 'node:path';

/** What a sandbox shows of one real path, and of all under it that no other mount names. */
export interface Mount {
  path: string;
  /**
   * A `hidden` folder looks empty, and a `locked` one cannot be entered. `masked` is for a file what `locked` is for a
   * folder. `scratch` is an empty folder that ends with the sandbox.
   */
  access: 'hidden' | 'locked' | 'masked' | 'scratch' | 'readable' | 'writable';
  /** The folder that a `readable` mount shows in place of its path, for as long as that folder exists. */
  source?: string;
}

/** Whether a path is a folder or lies under it. */
export function isWithin(folder: string, path: string): boolean {
  return join(path, sep).startsWith(join(folder, sep));
}

/** How a path is shown. The deepest mount above it decides, and of two at one path the later. */
export function accessAt(mounts: readonly Mount[], path: string): Mount['access'] {
  return ordered(mounts).findLast((mount) => isWithin(mount.path, path))?.access ?? 'readable';
}

/** Whether a path cannot be read. */
export function isUnseen(mounts: readonly Mount[], path: string): boolean {
  return !['readable', 'writable'].includes(accessAt(mounts, path));
}

/** Those links that are hidden while what they lead to is shown. One that lies below another is reached through that. */
export function linksInView(mounts: readonly Mount[], links: [path: string, target: string][]): Map<string, string> {
  const needed = links.filter(([path, target]) => isUnseen(mounts, path) && !isUnseen(mounts, target));
  return new Map(needed.filter(([path]) => !needed.some(([other]) => other !== path && isWithin(other, path))));
}

/** Bubblewrap's arguments for a read-only system with these mounts, and with links, by path, in what they hide. */
export function mountArguments(given: readonly Mount[], links: ReadonlyMap<string, string> = new Map()): string[] {
  const mounts = ordered([...given.flatMap((mount) => shieldOf(mount, given)), ...given]).filter(
    (mount, _, all) => all.findLast(({ path }) => path === mount.path) === mount,
  );
  return [
    ...['--ro-bind', sep, sep, '--dev', '/dev', '--proc', '/proc'],
    ...mounts.flatMap(({ path, access, source }) => {
      if (source) return ['--ro-bind-try', source, path];
      if (access === 'hidden' || access === 'scratch') return ['--tmpfs', path];
      if (access === 'locked') return ['--perms', '0000', '--tmpfs', path];
      if (access === 'masked') return ['--ro-bind', '/dev/null', path];
      return [access === 'writable' ? '--bind' : '--ro-bind', path, path];
    }),
    ...[...links].flatMap(([path, target]) => ['--symlink', target, path]),
    // Only now, as the mounts inside them needed folders to be made.
    ...mounts.flatMap(({ path, access }) => (access === 'hidden' || access === 'locked' ? ['--remount-ro', path] : [])),
  ];
}

/** The folders that lead to a mount inside a scratch folder would take writes that are then lost. */
function shieldOf({ path }: Mount, mounts: readonly Mount[]): Mount[] {
  const scratch = mounts.find((mount) => mount.access === 'scratch' && isWithin(mount.path, path));
  if (!scratch || scratch.path === path) return [];
  let top = path;
  while (dirname(top) !== scratch.path) top = dirname(top);
  return [{ path: top, access: 'hidden' }];
}

function ordered(mounts: readonly Mount[]): Mount[] {
  return mounts.toSorted((a, b) => a.path.length - b.path.length);
}
