import type { JsonRpc } from '../shared/json-rpc.js';
import type { Notice } from './frames.js';
import { pagesOf, Terminal } from './replies.js';

/** A command's output is cut to its last characters for the model. */
const MAX_OUTPUT = 10_000;

/**
 * The commands of the session's own thread. Neither an interrupt nor the end of a run stops one. With `background`,
 * those of a turn that completed go on, and Codex does not tell the model of their end, so that is kept here.
 */
export class Commands {
  readonly #rpc: JsonRpc;
  readonly #background: boolean;
  /** Those of the current run that have not ended. */
  readonly #running = new Set<string>();
  /** Those that the current turn's completed runs have left. */
  readonly #left = new Set<string>();
  readonly #kept = new Set<string>();
  readonly #exitReports: string[] = [];
  readonly #setAside: string[] = [];

  constructor(rpc: JsonRpc, background: boolean) {
    this.#rpc = rpc;
    this.#background = background;
  }

  /** The ids of the tool calls that go on in the background. */
  get kept(): ReadonlySet<string> {
    return this.#kept;
  }

  get hasExitReports(): boolean {
    return this.#exitReports.length > 0;
  }

  /** What the model has not heard of commands that ended in the background. */
  takeExitReports(): string {
    return this.#exitReports.splice(0).join('\n\n');
  }

  /** Takes back reports that the model had no time to act on. */
  putBack(exitReports: string): void {
    this.#exitReports.unshift(exitReports);
  }

  /** Keeps reports whose turn was stopped before it began. They start no other until `takeUp`. */
  setAside(exitReports: string): void {
    this.#setAside.push(exitReports);
  }

  takeUp(): void {
    this.#exitReports.unshift(...this.#setAside.splice(0));
  }

  /** Takes any notification of the thread. */
  notice(notice: Notice | undefined): void {
    if (notice?.method === 'turn/completed') {
      if (this.#background && notice.params.turn.status === 'completed')
        for (const id of this.#running) this.#left.add(id);
      this.#running.clear();
    }
    if (notice?.method !== 'item/started' && notice?.method !== 'item/completed') return;
    const { item } = notice.params;
    if (item.type !== 'commandExecution') return;
    const drop = (ids: Set<string>): boolean => ids.delete(item.id);
    if (notice.method === 'item/started') this.#running.add(item.id);
    else if (!drop(this.#running) && (drop(this.#left) || drop(this.#kept)) && item.status !== 'declined') {
      const { command, exitCode, aggregatedOutput: output = '' } = item;
      const ending = `A command that you left running has ended with exit code ${exitCode ?? 'unknown'}: ${command}`;
      this.#exitReports.push(`${ending}\nOutput:\n${output.slice(-MAX_OUTPUT).replace(/^[\udc00-\udfff]/, '')}`);
    }
  }

  /** Ends a turn, and stops all that are not kept. */
  async stop(threadId: string, completed: boolean): Promise<void> {
    if (completed) for (const id of this.#left) this.#kept.add(id);
    this.#left.clear();
    if (this.#kept.size === 0) return void (await this.#rpc.request('thread/backgroundTerminals/clean', { threadId }));
    const terminals = await pagesOf(this.#rpc, 'thread/backgroundTerminals/list', { threadId }, Terminal);
    for (const { itemId, processId } of terminals) {
      if (!this.#kept.has(itemId))
        await this.#rpc.request('thread/backgroundTerminals/terminate', { threadId, processId });
    }
  }
}
