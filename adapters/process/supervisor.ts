import type { ProcessHost } from '../../machines/process.js';
import { Scope, type ScopeOptions } from './scope.js';
import { Watchdog } from './watchdog.js';

/** What one agent connection may start, and the way to end it all. */
export interface ProcessScope extends ProcessHost {
  /**
   * Resolves, and never rejects, when every process and descendant is gone and the temporary folders are removed.
   * It may be called again. A `spawn` or `tempDir` that it overtakes rejects and leaves nothing behind.
   */
  close(): Promise<void>;
}

/** The owner of one runtime's processes. It starts nothing until the first `spawn` or `tempDir`. */
export class ProcessSupervisor {
  readonly #watchdog = new Watchdog();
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
