import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';

interface Mount {
  folder: string;
  type: string;
}

/** What virtual machines and sandboxes mount from their own host, such as `9p` and `virtiofs`, is not among them. */
const NETWORK_TYPES = new Set([
  ...['nfs', 'nfs4', 'cifs', 'smb3', 'smbfs', 'afpfs', 'webdav', 'afs', 'ceph', 'coda', 'ncpfs'],
  ...['lustre', 'gpfs', 'beegfs', 'gfs2', 'ocfs2'],
  ...['sshfs', 'rclone', 's3fs', 'gcsfuse', 'glusterfs', 'ceph-fuse', 'juicefs'].map((name) => `fuse.${name}`),
]);

/** The mount that a real path lies on, if that is a network file system. */
export async function networkMountOf(path: string): Promise<Mount | undefined> {
  const above = (await readMounts()).filter(({ folder }) => join(path, '/').startsWith(join(folder, '/')));
  // Of two on one folder, the later hides the earlier.
  const mount = above.sort((a, b) => a.folder.length - b.folder.length).at(-1);
  return mount && NETWORK_TYPES.has(mount.type) ? mount : undefined;
}

async function readMounts(): Promise<Mount[]> {
  if (process.platform === 'linux') {
    const unescaped = (text: string): string =>
      text.replace(/\\(\d{3})/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 8)));
    const mounts = parse(await readFile('/proc/self/mounts', 'utf8'), /^\S* (\S+) (\S+)/gm);
    return mounts.map(({ folder, type }) => ({ folder: unescaped(folder), type }));
  }
  if (process.platform !== 'darwin') return [];
  return parse((await promisify(execFile)('/sbin/mount')).stdout, / on (\/.*) \((\w+)[^(]*\)$/gm);
}

function parse(table: string, row: RegExp): Mount[] {
  return [...table.matchAll(row)].map(([, folder = '', type = '']) => ({ folder, type }));
}
