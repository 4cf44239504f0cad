import { mkdir, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { createRuntime, ReinsError, type Runtime, type RuntimeOptions, type Store } from '../index.js';

/** What a command line says about the store. The environment says the rest. */
export interface StoreFlags {
  store?: string;
  stateDir?: string;
  /** In seconds. */
  lease?: number;
}

/** A command's runtime. Disposing of it closes the store too. */
export interface OpenRuntime extends AsyncDisposable {
  runtime: Runtime;
}

/** The variables that every command reads, for the help. */
export const ENVIRONMENT_HELP = `Environment:
  REINS_DATABASE_URL      a PostgreSQL database to use, unless --store is given
  REINS_DATABASE_SCHEMA   the schema in it (default: reins)
  REINS_PRICES            a JSON file of prices by model, over the built-in ones
  REINS_SEAL_KEY          the key to stored secrets, the same on every machine
  REINS_STATE_DIR         homes and worktrees (default: ~/.local/state/reins)`;

/**
 * Opens a runtime on the store that every command means: `--store`, else `REINS_DATABASE_URL`, else the user's own
 * file. A URL is never an argument, since other users can read a command line.
 */
export async function openRuntime(flags: StoreFlags, options: RuntimeOptions): Promise<OpenRuntime> {
  const { REINS_DATABASE_URL: url, REINS_STATE_DIR } = process.env;
  const stateDir = flags.stateDir ?? (REINS_STATE_DIR || undefined);
  const prices = await ownPrices();
  const database = flags.store === undefined && url ? await openDatabase(url, flags) : undefined;
  try {
    const store = flags.store ?? database ?? (await ownFile(stateDir));
    const runtime = await createRuntime({ ...options, store, stateDir, prices });
    return { runtime, [Symbol.asyncDispose]: () => runtime.close().finally(() => database?.close()) };
  } catch (error) {
    await database?.close();
    throw error;
  }
}

async function ownPrices(): Promise<RuntimeOptions['prices']> {
  const { REINS_PRICES: path } = process.env;
  if (!path) return undefined;
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path)));
  } catch (cause) {
    const { code, message, syscall } = cause as NodeJS.ErrnoException;
    const fault = syscall ? `cannot be read (${code})` : `is not JSON in UTF-8 (${message.replace(/\s+/g, ' ')})`;
    throw new ReinsError('invalid_options', `The file ${path} in REINS_PRICES ${fault}.`, { cause });
  }
}

async function openDatabase(url: string, { lease }: StoreFlags): Promise<Store> {
  const { openPostgresStore } = await import('../postgres.js');
  const schema = process.env.REINS_DATABASE_SCHEMA || undefined;
  return openPostgresStore(url, { schema, leaseMs: lease && lease * 1000 }).catch((error: unknown) => {
    if (!(error instanceof ReinsError)) throw error;
    // Whoever set the variable long ago may not know why a database is involved.
    const source = `REINS_DATABASE_URL${schema ? ' and REINS_DATABASE_SCHEMA choose' : ' chooses'}`;
    const message = `${error.message}\n${source} this store. For a SQLite file, pass --store.`;
    throw ReinsError.fromJSON({ ...error.toJSON(), message });
  });
}

/** The path of the store in the state folder, which is created private if it is missing. */
async function ownFile(stateDir: string | undefined): Promise<string> {
  const chosen = process.env.XDG_STATE_HOME ?? '';
  // The XDG specification has a relative path ignored.
  const folder = stateDir ?? join(isAbsolute(chosen) ? chosen : join(homedir(), '.local', 'state'), 'reins');
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((cause: NodeJS.ErrnoException) => {
    const message = `The state folder ${folder} cannot be created (${cause.code}). Pass --store with another place.`;
    throw new ReinsError('store', message, { cause, retryable: false });
  });
  return join(folder, 'sessions.db');
}
