import { execFile } from 'node:child_process';
import { readdir, readlink } from 'node:fs/promises';

/** Whether a process has a file open, even one that has since been deleted. False if it is gone or out of sight. */
export async function hasOpen(pid: number, path: string): Promise<boolean> {
  const paths = await (process.platform === 'linux' ? listByProc(pid) : listByLsof(pid));
  return paths.includes(path) || paths.includes(`${path} (deleted)`);
}

async function listByProc(pid: number): Promise<string[]> {
  const folder = `/proc/${pid}/fd`;
  const names = await readdir(folder).catch((error: NodeJS.ErrnoException) => {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(error.code ?? '')) return [];
    throw error;
  });
  return Promise.all(names.map((name) => readlink(`${folder}/${name}`).catch(() => '')));
}

/** `lsof` exits with 1 for a process that has gone. */
function listByLsof(pid: number): Promise<string[]> {
  const options = { env: { LC_ALL: 'en_US.UTF-8' }, maxBuffer: Number.POSITIVE_INFINITY };
  return new Promise((resolve) => {
    execFile('/usr/sbin/lsof', ['-nP', '-Fn', '-p', String(pid)], options, (_error, stdout) => {
      resolve(stdout.split('\n').flatMap((line) => (line.startsWith('n') ? line.slice(1) : [])));
    });
  });
}
