import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { messageOf, type OwnedProcess, type ReinsError } from '../../machines/contract/index.js';
import type { LineChannel } from './line-channel.js';
import { type ProcessEntry, tableTime } from './process-table.js';
import { type Leader, ProcessTree } from './process-tree.js';
import type { Watchdog } from './watchdog.js';
import { within } from './within.js';

/** A program that has just been started, with `watchdog.marker` set to `id`. */
interface Launched {
  child: ChildProcessWithoutNullStreams;
  pid: number;
  channel: LineChannel;
  watchdog: Watchdog;
  id: number;
}

/** The longest of the short stages of a close. An agent in mid-turn works on after its input ends. */
const BRIEF_MS = 500;

/** The life of one program and all that it starts. When the program or its channel ends, so does the rest. */
export class SupervisedProcess implements OwnedProcess {
  readonly pid: number;
  readonly ended: Promise<ReinsError>;
  readonly #launched: Launched;
  readonly #closeMs: number;
  readonly #leader: Leader;
  readonly #tree: ProcessTree;
  readonly #exited: Promise<void>;
  #closing: Promise<void> | undefined;

  constructor(launched: Launched, closeMs: number) {
    const { child, pid, channel, watchdog, id } = launched;
    const leader: Leader = { pid, startedBy: tableTime() };
    this.pid = pid;
    this.ended = channel.ended;
    this.#launched = launched;
    this.#closeMs = closeMs;
    this.#leader = leader;
    this.#tree = new ProcessTree(`${watchdog.marker}=${id}`, [leader]);

    watchdog.guard(id, { leader });
    this.#exited = new Promise((resolve) => {
      child.once('exit', () => {
        leader.heldUntil = tableTime();
        watchdog.guard(id, { leader });
        resolve();
      });
    });
    void Promise.race([this.#exited, this.ended]).then(() => this.close());
  }

  get exitCode(): number | null {
    return this.#launched.child.exitCode;
  }

  write(line: string): Promise<void> {
    return this.#launched.channel.write(line);
  }

  /**
   * Whether a command has left something running that `isNew`. Agents give each command a Unix
   * session of its own, and keep their helpers in theirs, so a helper counts only once it has lost its parent.
   */
  async hasLeftovers(isNew: (entry: ProcessEntry) => boolean, hasInit = false): Promise<boolean> {
    const all = await this.#tree.scan();
    const firstChildOf = (pid?: number): ProcessEntry | undefined =>
      all.filter(({ parent }) => parent === pid).sort((a, b) => a.start - b.start)[0];
    const init = hasInit ? firstChildOf(this.pid) : undefined;
    const agent = init ? firstChildOf(init.pid)?.pid : this.pid;
    const members = all.filter((entry) => entry !== init);
    const isOrphan = ({ parent }: ProcessEntry): boolean => !members.some(({ pid }) => pid === parent);
    return members.some(
      (entry) =>
        ![this.pid, agent].includes(entry.pid) && isNew(entry) && (entry.group !== this.pid || isOrphan(entry)),
    );
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  /** Skips the gentle stages. The close that follows the program's exit reports what could not be ended. */
  kill(): void {
    this.#tree.kill().catch(() => this.#killGroup());
  }

  async #close(): Promise<void> {
    const { child, watchdog, id } = this.#launched;
    try {
      await this.#askToExit();
      const survivors = await this.#tree.kill();
      if (survivors.length > 0) this.#warn(`SIGKILL did not end ${survivors.join(', ')}`);
    } catch (error) {
      this.#killGroup();
      this.#warn(`the process table could not be read (${messageOf(error)})`);
    }
    await within(BRIEF_MS, this.#exited);
    // What the program wrote last is still to be delivered.
    await within(BRIEF_MS, this.ended);
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
    child.unref();
    void this.#exited.then(() => watchdog.release(id));
  }

  async #askToExit(): Promise<void> {
    const brief = Math.min(BRIEF_MS, this.#closeMs / 4);
    // The last stretch of the budget is kept for the kill.
    const killAt = performance.now() + this.#closeMs - brief;
    if (this.#leader.heldUntil === undefined) {
      // A descendant with no marker can be recognised only while its parent lives.
      await this.#tree.scan();
      this.#launched.child.stdin.end();
      await within(brief, this.#exited);
    }
    await this.#tree.terminate();
    await within(killAt - performance.now(), this.#exited);
    await this.#tree.whenEmpty(Math.min(brief, killAt - performance.now()));
  }

  /** The one proof that needs no process table: the group of a child that we have not reaped. */
  #killGroup(): void {
    try {
      if (this.#leader.heldUntil === undefined) process.kill(-this.pid, 'SIGKILL');
    } catch {
      // Nothing in the group is left, or ours to signal.
    }
  }

  #warn(reason: string): void {
    process.emitWarning(`Processes of agent ${this.pid} may still be running: ${reason}.`, 'ReinsWarning');
  }
}
