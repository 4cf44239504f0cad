import { createHash, randomUUID } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import type { Executor } from '../executors/executor.js';
import { localFiles } from '../executors/local-files.js';
import { isUnseen, type Mount } from '../executors/mounts.js';
import { commonRoot, makeTempRoot } from './temp-root.js';

// A sandbox hides only the paths that are known when it is made, and another host's `TMPDIR` may lie anywhere. So the
// hosts of one user keep two lists under /tmp: their roots, and what their running agents can read. Each side writes
// its own entry before it reads the other's list, so at least one of them sees the other.

const [ROOTS, VIEWS] = ['roots', 'views'];

type Machine = Pick<Executor, 'files' | 'tempRoot' | 'removeAtEnd' | 'run'>;

/** The roots that every agent is kept out of. That lasts while they are listed, since each later agent reads the list. */
const settled = new Set<string>();

/** Tells other hosts what an agent can read until its launch ends. Gives the listed roots in it, which must be hidden too. */
export async function announceView(machine: Machine, view: readonly Mount[]): Promise<string[]> {
  if (!(await ownsCommonRoot(machine))) return [];
  const inView = async (): Promise<string[]> => (await listedRoots(machine)).filter((root) => !isUnseen(view, root));
  const file = join(commonRoot(machine.tempRoot), VIEWS, randomUUID());
  const [known] = await Promise.all([inView(), machine.removeAtEnd(file)]);
  const hidden = known.map((path): Mount => ({ path, access: 'hidden' }));
  // Where /tmp takes no writes, there are no lists.
  await machine.files.write(file, JSON.stringify([...view, ...hidden])).catch(() => {});
  return [...new Set([...known, ...(await inView())])];
}

/** Makes and lists this host's root. Gives that, or the common one while an agent that is already running could read it. */
export async function safeRoot(own: string): Promise<string> {
  await makeTempRoot(own);
  const common = commonRoot(own);
  if (own === common) return own;
  const hasLists = await makeTempRoot(common)
    .then(() => localFiles.makeFolder(join(common, ROOTS)))
    .then(
      () => true,
      () => false,
    );
  if (!hasLists) return own;
  const real = await realpath(own);
  const link = join(common, ROOTS, createHash('sha256').update(real).digest('hex'));
  if (!(await localFiles.typeOf(link))) {
    settled.delete(real);
    await list(real, link, join(common, ROOTS));
  }
  if (!settled.has(real) && (await isInView(real, join(common, VIEWS)))) return common;
  settled.add(real);
  return own;
}

/** Makes it if it is missing. Whoever else owned it could read and forge the lists. */
async function ownsCommonRoot(machine: Machine): Promise<boolean> {
  const common = commonRoot(machine.tempRoot);
  if (machine.files === localFiles)
    return makeTempRoot(common).then(
      () => true,
      () => false,
    );
  const script = 'mkdir -m 700 "$1"; [ -d "$1" ] && [ -O "$1" ] && [ ! -L "$1" ]';
  return (await machine.run(['sh', '-c', script, 'sh', common])).code === 0;
}

/** The real paths of the roots that hosts have in other places. */
async function listedRoots({ files, tempRoot: own }: Machine): Promise<string[]> {
  const targets = await Promise.all(
    (await entriesOf(files, join(commonRoot(own), ROOTS))).map((link) => folderAt(files, link)),
  );
  return targets.flatMap((path) => (path && basename(path) === basename(own) ? path : []));
}

/** It also drops the links to roots that have been removed. */
async function list(root: string, link: string, folder: string): Promise<void> {
  for (const other of await entriesOf(localFiles, folder))
    if (!(await folderAt(localFiles, other))) await localFiles.remove(other);
  await localFiles.link(root, link).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EEXIST') throw error;
  });
}

async function isInView(root: string, folder: string): Promise<boolean> {
  for (const file of await entriesOf(localFiles, folder)) {
    const text = await localFiles.read(file);
    // The writer of an unfinished file has yet to read the roots.
    if (text?.endsWith('}]') && !isUnseen(JSON.parse(text), root)) return true;
  }
  return false;
}

async function entriesOf(files: Files, folder: string): Promise<string[]> {
  return (await files.list(folder)).map((name) => join(folder, name));
}

async function folderAt(files: Files, link: string): Promise<string | undefined> {
  return (await files.typeOf(link)) === 'folder' ? files.realPath(link) : undefined;
}
