import type { Expression, SqlBool } from 'kysely';
import type { ReinsError } from '../../machines/contract/index.js';
import type { Notices, Store, StoredOptions } from '../store.js';
import type { Db } from './schema.js';

/** Tells live owners from dead ones. */
export interface Holders {
  /** The name under which this store holds sessions now. */
  readonly self: string;
  /** Those among `holders` that will write no more. */
  dead(holders: string[]): Promise<string[]>;
  /** Present where a death takes time to show. Resolves once a holder has given a sign of life, or counts as dead. */
  awaitVerdict?(holder: string): Promise<void>;
  /** Present where a holder that lives can be out of time. Whether the holder in this column may still write. */
  mayWrite?(column: string): Expression<SqlBool>;
  /** Whether a holder ran on this machine, so that its traces mean something here. */
  isLocal(holder: string): boolean;
  close(): void | Promise<void>;
}

/** Clears away what belongs to rows and is not in the database. */
export interface Janitor {
  /** Ends what a dead owner left running, by the `traces` of its claims. */
  reap(traces: unknown): Promise<void>;
  /** Removes what a dead owner had made for the start under this claim, by its plain options. It never rejects. */
  undoStart(options: StoredOptions['plain'], token: string, store: Store): Promise<void>;
  /** Removes a home that no row has any more. It never rejects. */
  discard(home: string, store: Store): Promise<void>;
}

/** Keeps other writers off until a transaction ends. Sessions are locked before conversations. */
export interface Locks {
  /** Locks the rows of these sessions, and gives the ids of those whose holder's lease has run out. */
  sessions(db: Db, ids: string[]): Promise<string[]>;
  /** Locks something that has no row, or none yet. */
  name(db: Db, ...name: string[]): Promise<void>;
}

/** The room that a store takes. */
export interface Space {
  /** The bytes in use. */
  used(db: Db): Promise<number>;
  /** One session's share of them, where `used` costs too much to ask after each deletion. */
  usedBy?(db: Db, sessionId: string): Promise<number>;
  /** Gives some unused space back to the system, and says whether that was all. */
  shrink?(): Promise<boolean>;
}

/** What differs between databases. */
export interface Backend
  extends Janitor,
    Pick<Store, 'retention' | 'file' | 'identity' | 'address' | 'lease' | 'backup'> {
  readonly db: Db;
  readonly holders: Holders;
  readonly locks: Locks;
  readonly space: Space;
  readonly notices?: Notices & { close(): void };
  /** How long a `StoreBusyError` is waited out. */
  readonly patienceMs: number;
  /**
   * Runs a transaction as `holder`. If it fails with an error that is not `uncertain`, nothing was written. One that is
   * `synced` must outlast a power cut.
   */
  transact<T>(holder: string, work: (db: Db) => Promise<T>, synced: boolean): Promise<T>;
  /** Names the cause of a driver's error. */
  explain(error: unknown): ReinsError;
}
