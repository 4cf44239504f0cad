import type { ReinsError } from './errors.js';

/** A program to start for a session. It runs in the session's `cwd`. */
export interface ProcessSpec {
  /** A path, or a name to find on the `PATH` in `env`. No shell is involved. */
  command: string;
  /** Visible to every user of the machine, so never a secret or a prompt. */
  args: readonly string[];
  /** The whole environment. Nothing is inherited. */
  env: Readonly<Record<string, string>>;
  /** Text that the program reads, up to a line end, from descriptor 3. It is in no environment, argument or file. */
  secret?: string;
  /**
   * Set for a program that works on when its input ends. If the host dies, its input then stays open until a signal
   * has ended it. On another machine, a close also sends SIGTERM in place of the end of its input.
   */
  holdInput?: boolean;
  /**
   * Set beside `holdInput` for a program that may also work on after SIGTERM. On another machine, where its output can
   * stay open, the host's death then kills it without one.
   */
  killWithHost?: boolean;
  /** The command that installs the program, for the `not_installed` error. */
  installHint?: string;
  /** Gets each line of stdout without its line end. A throw ends the process with a `protocol` error. */
  onLine(line: string): void;
}

/** A process that belongs to a session. It and all that it starts end with the session, or with the host. */
export interface OwnedProcess {
  readonly pid: number;
  /**
   * Resolves, and never rejects, once no more lines will come: the process exited, closed its stdout or sent a
   * line over the limit. The error describes that end, with a redacted tail of stderr, for use if it was unexpected.
   */
  readonly ended: Promise<ReinsError>;
  /** Null while it runs, and if a signal ended it. It is final once `close` has resolved. */
  readonly exitCode: number | null;
  /** Writes one line to stdin. If the process is gone, rejects with the error of `ended`. */
  write(line: string): Promise<void>;
  /** Ends stdin, then signals, then kills. Resolves when the process and all that it started are gone. */
  close(): Promise<void>;
}

/**
 * The files as the agent sees them, which may be in a sandbox or on another machine. Paths are absolute. A call
 * rejects if the files are out of reach, so a missing file is never confused with a lost link.
 */
export interface Files {
  /** What a path leads to. A link that leads nowhere is `other`. */
  typeOf(path: string): Promise<'file' | 'folder' | 'other' | undefined>;
  /** The text of a regular file. Undefined for anything else, and for one that cannot be read or is over `maxBytes`. */
  read(path: string, maxBytes?: number): Promise<string | undefined>;
  /** Up to `length` bytes of a regular file, from byte `start`. Undefined for anything else, and for one that cannot be read. */
  readBytes(path: string, start: number, length: number): Promise<Uint8Array | undefined>;
  /** The names in a folder; none if it cannot be listed. */
  list(path: string): Promise<string[]>;
  /** Where a path leads, link by link, whether or not it exists. Rejects for a loop of links. */
  realPath(path: string): Promise<string>;
  /** Writes a file, and makes its folders. What is new is private, unless `mode` lets others read it. */
  write(path: string, data: string | Uint8Array, mode?: number): Promise<void>;
  /** Makes a folder and those above it. They are private, unless `mode` lets others read them. */
  makeFolder(path: string, mode?: number): Promise<void>;
  link(target: string, path: string): Promise<void>;
  /** Removes a file or a whole folder, if it exists. */
  remove(path: string): Promise<void>;
  /** Removes an empty folder, and leaves anything else. */
  removeIfEmpty(path: string): Promise<void>;
}

/** What a session lends its adapter of the place where the agent runs. The session cleans up all of it. */
export interface ProcessHost {
  readonly files: Files;
  spawn(spec: ProcessSpec): Promise<OwnedProcess>;
  /** A private folder for files that the agent must read, removed when the session's process ends. */
  tempDir(): Promise<string>;
  /** Lets programs that are spawned later read a folder of the host's, and gives the path at which they find it. */
  share(folder: string): Promise<string>;
  /** The port on the host's 127.0.0.1 that leads to a port on the agent's. */
  reachPort(port: number): Promise<number>;
  /** The port on the agent's 127.0.0.1 that leads to a port on the host's. */
  offerPort(port: number): Promise<number>;
}

/** How the host and an agent reach each other's loopback: it is the same, through `reachPort` and `offerPort`, or not at all. */
export type PortAccess = 'shared' | 'forwarded' | 'none';
