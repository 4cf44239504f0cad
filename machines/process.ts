import type { ReinsError } from './errors.js';

/** A program to start for a session. It runs in the session's `cwd`. */
export interface ProcessSpec {
  /** A path, or a name to find on the `PATH` in `env`. No shell is involved. */
  command: string;
  /** Visible to every user of the machine, so never a secret or a prompt. */
  args: readonly string[];
  /** The whole environment. Nothing is inherited. */
  env: Readonly<Record<string, string>>;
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
  /** Writes one line to stdin. If the process is gone, rejects with the error of `ended`. */
  write(line: string): Promise<void>;
  /** Ends stdin, then signals, then kills. Resolves when the process and all that it started are gone. */
  close(): Promise<void>;
}

/** What a session lends its adapter for starting programs. The session cleans up all of it. */
export interface ProcessHost {
  spawn(spec: ProcessSpec): Promise<OwnedProcess>;
  /** A private folder for files that the agent must read, removed when the session's process ends. */
  tempDir(): Promise<string>;
}
