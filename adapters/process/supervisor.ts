import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import type { ProcessHost } from '../../machines/process.js';
import { tableTime } from './process-table.js';
import { Scope, type ScopeOptions } from './scope.js';
import type { Traces } from './traces.js';
import { Watchdog } from './watchdog.js';

/** What one agent connection may start, and the way to end it all. */
export interface ProcessScope extends ProcessHost {
  /**
   * Resolves, and never rejects, when every process and descendant is gone and the temporary folders are removed.
   * It may be called again. A `spawn` or `tempDir` that it overtakes rejects and leaves nothing behind.
   */
  close(): Promise<void>;
  /** Whether a command that began at or after a `tableTime` has left a process running. */
  hasLeftovers(since: number): Promise<boolean>;
}

/** The owner of one runtime's processes. It starts nothing until the first `spawn` or `tempDir`. */
export class ProcessSupervisor {
  readonly #watchdog = new Watchdog();
  /** How another host can find this one's processes and folders if it dies. */
  readonly traces: Traces = {
    marker: this.#watchdog.marker,
    pid: process.pid,
    startedBy: tableTime(),
    temp: resolve(tmpdir()),
  };
  readonly #scopes = new Set<ProcessScope>();
  #closing: Promise<void> | undefined;

  /** A scope for one agent connection. After `close`, it comes closed. */
  scope(options: ScopeOptions): ProcessScope {
    const scope: ProcessScope = new Scope(options, this.#watchdog, () => this.#scopes.delete(scope));
    this.#scopes.add(scope);
    if (this.#closing) void scope.close();
    return scope;
  }

  /** Ends every scope, and then the watchdog. It never rejects. */
  close(): Promise<void> {
    this.#closing ??= Promise.all([...this.#scopes].map((scope) => scope.close())).then(() => this.#watchdog.close());
    return this.#closing;
  }
}
