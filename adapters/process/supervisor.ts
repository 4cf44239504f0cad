import { hostname } from 'node:os';
import { ProcessScope, type ProcessScopeOptions } from './process-scope.js';
import { tableTime } from './process-table.js';
import { tempRoot } from './temp-root.js';
import type { Traces } from './traces.js';
import { Watchdog } from './watchdog.js';

/** The owner of one runtime's processes. It starts nothing until the first `spawn` or `tempDir`. */
export class ProcessSupervisor {
  readonly #watchdog = new Watchdog();
  /** How another host can name this one, and find its processes and folders if it dies. */
  readonly traces: Traces & { hostname: string } = {
    marker: this.#watchdog.marker,
    pid: process.pid,
    hostname: hostname(),
    startedBy: tableTime(),
    temp: tempRoot(),
  };
  readonly #scopes = new Set<ProcessScope>();
  #closing: Promise<void> | undefined;

  /** A scope for one agent connection. After `close`, it comes closed. */
  scope(options: ProcessScopeOptions): ProcessScope {
    const scope: ProcessScope = new ProcessScope(options, this.#watchdog, () => this.#scopes.delete(scope));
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
