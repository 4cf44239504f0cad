import { join } from 'node:path';
import { messageOf } from '../../machines/contract/index.js';
import { StoreBusyError } from '../errors.js';
import { GitExclusion } from '../git-exclusion.js';
import { Connection } from './connection.js';
import type { DatabaseSource } from './dialect.js';
import { LockFile } from './lock-file.js';
import { repair, StoreReplacedError } from './repair.js';
import { filesOfStore, SUFFIXES } from './side-files.js';

/** Less than another process needs to start, and to make a new store where a deleted one was. */
const INSPECTION_MS = 200;

const files = new Map<string, StoreFile>();

/**
 * A store's file, as all of this process uses it. SQLite shares a log's index among the connections of a process, so
 * they can only be replaced together.
 *
 * SQLite counts on locks that last as long as a connection, and a process loses those when it closes any descriptor
 * of the file, as copying it does. Another process then takes itself for the only one: it rebuilds the index as it
 * opens, and deletes the log as it closes. So each use holds a gate, shared, and first checks that the files are still
 * its own, while opening, closing and repairing hold the gate alone.
 */
export class StoreFile implements DatabaseSource {
  readonly path: string;
  /** What is done at each inspection, inside the gate. */
  readonly chores = new Set<() => void>();
  readonly #gate: LockFile;
  readonly #exclusion: GitExclusion;
  readonly #timer = setInterval(() => this.#inspectUnlessInUse(), INSPECTION_MS).unref();
  #connection?: Connection;
  #isStore = false;
  #replaced?: StoreReplacedError;
  #users = 0;
  /** The calls that wait for their turn. Absent while nobody has it. */
  #waiting?: (() => void)[];

  /** The file at a real path. Each call needs a `close`. */
  static at(path: string): StoreFile {
    const file = files.get(path) ?? new StoreFile(path);
    files.set(path, file);
    file.#users++;
    return file;
  }

  /** Restores the open files that have just been deleted, before a new one is made in the place of any. */
  static async inspectAll(): Promise<void> {
    await Promise.allSettled([...files.values()].map((file) => file.acquire().then(() => file.release())));
  }

  private constructor(path: string) {
    this.path = path;
    this.#gate = new LockFile(join(path + SUFFIXES.holders, 'gate'));
    this.#exclusion = new GitExclusion(filesOfStore(path));
  }

  /** Valid from `acquire` to `release`. */
  get connection(): Connection {
    return this.#connection as Connection;
  }

  async acquire(): Promise<void> {
    await this.#takeTurn();
    try {
      this.#enter();
    } catch (error) {
      this.release();
      throw error;
    }
  }

  release(): void {
    try {
      this.#gate.unlock();
    } finally {
      const next = this.#waiting?.shift();
      if (next) next();
      else this.#waiting = undefined;
    }
  }

  /** Call it, once acquired, when the file is known to be a store. */
  adopt(): void {
    this.connection.useLog();
    this.#isStore = true;
    this.#exclusion.ensure();
  }

  mayWrite(): boolean {
    // An agent's `git init` is followed by a commit, so its next command already leaves the store alone.
    this.#exclusion.ensure();
    return !this.connection.hasLost('database');
  }

  /** Runs `work` while no other process uses the file. */
  async alone<T>(work: () => T): Promise<T> {
    await this.#takeTurn();
    try {
      this.#gate.lock('exclusive');
      return work();
    } finally {
      this.release();
    }
  }

  async close(): Promise<void> {
    await this.#takeTurn();
    try {
      if (--this.#users === 0) this.#close();
    } finally {
      this.release();
    }
  }

  #close(): void {
    this.#retire();
    try {
      if (this.#connection && this.#hasLostAny()) this.#enter();
    } catch (error) {
      if (error !== this.#replaced) warn(`The store ${this.path} could not be restored: ${messageOf(error)}`);
    }
    try {
      if (this.#connection) this.#gate.lock('exclusive');
      if (!this.#hasLostAny()) this.#connection?.close();
    } catch {
      // Another process is using the file, and will fold the log in when it closes.
    }
    this.#disconnect();
    this.#gate.close();
  }

  async #takeTurn(): Promise<void> {
    const waiting = this.#waiting;
    if (waiting) await new Promise<void>((resolve) => waiting.push(resolve));
    else this.#waiting = [];
  }

  /** Takes the gate, with a connection to the files that are at the path now. */
  #enter(): void {
    if (this.#replaced) throw this.#replaced;
    this.#gate.lock('shared');
    if (this.#connection && !this.#hasLostAny()) return;
    this.#gate.lock('exclusive');
    this.#reconnect();
    this.#gate.lock('shared');
    if (this.#hasLostAny()) throw new StoreBusyError(`The files of the store ${this.path} keep being deleted.`, null);
  }

  #reconnect(): void {
    try {
      if (this.#connection?.usesLog) repair(this.#connection);
    } catch (error) {
      if (error instanceof StoreReplacedError) {
        this.#replaced = error;
        this.#disconnect();
        this.#retire();
        warn(error.message);
      }
      throw error;
    }
    this.#disconnect();
    const connection = new Connection(this.path);
    try {
      if (this.#isStore) connection.useLog();
    } catch (error) {
      connection.close();
      throw error;
    }
    this.#connection = connection;
  }

  #hasLostAny(): boolean {
    return (['database', 'log', 'index'] as const).some((part) => this.#connection?.hasLost(part));
  }

  #disconnect(): void {
    this.#connection?.abandon();
    this.#connection = undefined;
  }

  #retire(): void {
    clearInterval(this.#timer);
    if (files.get(this.path) === this) files.delete(this.path);
  }

  #inspectUnlessInUse(): void {
    if (this.#waiting || !this.#isStore) return;
    try {
      this.#enter();
      this.#exclusion.ensure();
      for (const chore of this.chores) chore();
    } catch {
      // The next use of the store meets the same fault, and reports it.
    } finally {
      this.#gate.unlock();
    }
  }
}

function warn(message: string): void {
  process.emitWarning(message, { code: 'REINS_STORE' });
}
