import type { OwnedProcess, ProcessHost, ProcessSpec, ReinsError } from '../../machines/contract/index.js';

/** The variables of a process. */
export type Variables = Readonly<Record<string, string>>;

/** How a short command ended. */
export interface Ran {
  code: number;
  stdout: string;
  stderr: string;
}

/** Where one launch of an agent runs. It carries bytes, and knows no agent's protocol. */
export interface Executor extends Omit<ProcessHost, 'spawn'> {
  /** The variables of the user there. */
  readonly env: NodeJS.ProcessEnv;
  /** The home of the user there. */
  readonly home: string;
  /** The folder there for what Reins keeps beside its store. */
  readonly stateDir: string;
  /** The folder there that holds every session's temporary folders. */
  readonly tempRoot: string;
  /** Resolves if the way to it breaks. */
  readonly lost?: Promise<ReinsError>;
  /** The `-c` options that git has to have there. */
  readonly gitOptions?: readonly [name: string, value: string][];
  spawn(spec: ProcessSpec, cwd: string): Promise<OwnedProcess>;
  /** Runs a command of ours to its end. Its code is 127 if it is not installed. */
  run(command: readonly string[]): Promise<Ran>;
  /** Has a file removed when the launch ends, even by the host's death. */
  removeAtEnd(path: string): Promise<void>;
  /** Sets the shell commands that another machine runs, perhaps twice, if the connection ends without a `close`. */
  undoIfCutOff?(script: string): Promise<void>;
  /** Present if it shows copies of files. Waits for the changes made so far. False if only a new launch can show them all. */
  catchUp?(): Promise<boolean>;
  /** Notes what runs now, such as MCP servers, as coming back with the next launch. */
  noteOpened(): Promise<void>;
  /** Whether a command has left a process running since then. */
  hasLeftovers(): Promise<boolean>;
  /** Ends what the scope that it was made on cannot see. It never rejects. */
  close(): Promise<void>;
}
