import { createHash, randomBytes, randomUUID, scrypt } from 'node:crypto';
import { link, mkdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { GitExclusion } from '../git-exclusion.js';

/** Where the 32-byte seal key comes from. */
export interface KeySource {
  /** For messages. */
  readonly name: string;
  /** `create` allows making a key where there is none, which only makes sense for sealing. */
  read(create: boolean): Promise<Buffer>;
}

/** The key for a store: the given one, else `REINS_SEAL_KEY`, else the user's key file unless machines share the store. */
export function keySource(sealKey: string | undefined, isShared: boolean): KeySource {
  if (sealKey !== undefined) return { name: 'the sealKey option', read: () => derive(sealKey) };
  const variable = process.env.REINS_SEAL_KEY;
  if (variable) return { name: 'REINS_SEAL_KEY', read: () => derive(variable) };
  if (isShared) {
    const fault = 'every host of this store needs the same one, so no key file is used';
    return { name: 'a seal key', read: () => Promise.reject(new Error(fault)) };
  }
  const path = keyFilePath();
  return { name: `the key file ${path}`, read: async (create) => derive(await readKeyFile(path, create)) };
}

/** Where the user's key file is, or would be. */
export function keyFilePath(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'reins', 'seal.key');
}

let throwaway: Buffer | undefined;

/** The key for a store that ends with the process, which needs no file. Runtimes may share that store, so it is the process's. */
export function throwawayKey(): KeySource {
  return { name: 'the in-memory key', read: async () => (throwaway ??= randomBytes(32)) };
}

/** Space around a key is dropped, so that the key file's text works as the option or the variable too. */
async function derive(text: string): Promise<Buffer> {
  const key = text.trim();
  if (key === '') throw new Error('the key is empty');
  // A generated key has all the entropy it needs. Anything else may be a passphrase, and is stretched.
  if (/^[0-9a-f]{64}$/.test(key)) return createHash('sha256').update(key).digest();
  return (await promisify(scrypt)(key, 'agent-reins seal', 32)) as Buffer;
}

async function readKeyFile(path: string, create: boolean): Promise<string> {
  try {
    return await readFile(path, 'utf8');
  } catch (error) {
    if (!create || (error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
  }
  // Linking a finished file into place lets hosts that start together agree on one key.
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  new GitExclusion([join(await realpath(dirname(path)), basename(path))]).ensure();
  await writeFile(draft, `${randomBytes(32).toString('hex')}\n`, { mode: 0o600, flush: true });
  try {
    await link(draft, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  } finally {
    await rm(draft);
  }
  return readFile(path, 'utf8');
}
