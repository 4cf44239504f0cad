import { setTimeout } from 'node:timers/promises';
import { isCurrent, type ProcessEntry, type ProcessTable, readProcessTable } from './process-table.js';

/** A program that we started as the leader of a new session. The times are on the clock of `tableTime`. */
export interface Leader {
  pid: number;
  startedBy: number;
  /** From this time on the pid may belong to a stranger. Absent while the leader is our unreaped child. */
  heldUntil?: number;
}

const POLL_MS = 20;
/** How long a process may take to die of SIGKILL before we give up on it. */
const KILL_MS = 2_000;

/**
 * The processes that provably come from programs we started. A process is one of them if it carries our marker, is
 * in a leader's session, or has one of them as its parent or as the leader of its session.
 * The methods reject if the process table cannot be read.
 */
export class ProcessTree {
  readonly #mark: string;
  readonly #leaders: readonly Leader[];
  /** The members at the last scan. They stay members when the parent that proved it dies. */
  #members: readonly ProcessEntry[] = [];

  /** `mark` is `marker=value` for one program, or the bare marker for all of a supervisor's. */
  constructor(mark: string, leaders: readonly Leader[]) {
    this.#mark = mark;
    this.#leaders = leaders;
  }

  /** Finds the living members, and remembers them. */
  async scan(): Promise<readonly ProcessEntry[]> {
    const table = await readProcessTable();
    this.#members = withDescendants(this.#roots(table), table);
    return this.#members;
  }

  /** Sends SIGTERM to every member. */
  async terminate(): Promise<void> {
    signal(await this.scan(), 'SIGTERM');
  }

  /** Resolves when no member is left, or after `ms`. */
  async whenEmpty(ms: number): Promise<void> {
    const deadline = performance.now() + ms;
    while (this.#members.length > 0 && performance.now() < deadline && (await this.scan()).length > 0) {
      await setTimeout(POLL_MS);
    }
  }

  /** Kills every member and waits until they are gone. Returns the pids of any that would not die. */
  async kill(): Promise<number[]> {
    const deadline = performance.now() + KILL_MS;
    try {
      await this.#freeze(deadline);
    } finally {
      signal(this.#members, 'SIGKILL');
    }
    while (this.#members.length > 0 && performance.now() < deadline) {
      await setTimeout(POLL_MS);
      signal(await this.scan(), 'SIGKILL');
    }
    return this.#members.map(({ pid }) => pid);
  }

  /** Stops the members first, so that none starts a child that its own death would cut loose from the tree. */
  async #freeze(deadline: number): Promise<void> {
    const frozen = new Set<number>();
    do {
      const running = (await this.scan()).filter(({ pid }) => !frozen.has(pid));
      if (running.length === 0) return;
      signal(running, 'SIGSTOP');
      for (const { pid } of running) frozen.add(pid);
    } while (performance.now() < deadline);
  }

  #roots(table: ProcessTable): ProcessEntry[] {
    return [
      ...this.#members.flatMap(({ pid, start }) => {
        const entry = table.byPid.get(pid);
        return entry?.start === start ? entry : [];
      }),
      ...(table.byMark.get(this.#mark) ?? []),
      ...this.#leaders.flatMap((leader) => sessionOf(leader, table)),
    ];
  }
}

function sessionOf({ pid, startedBy, heldUntil }: Leader, table: ProcessTable): ProcessEntry[] {
  const session = (table.byElder.get(pid) ?? []).filter(({ group }) => group === pid);
  if (heldUntil === undefined) return session;
  // A stranger's session under the same number has only members that started after the pid was given up.
  const reused = (table.byPid.get(pid)?.start ?? startedBy) > startedBy;
  return reused ? [] : session.filter(({ start }) => start <= heldUntil);
}

function withDescendants(roots: readonly ProcessEntry[], table: ProcessTable): ProcessEntry[] {
  const members = new Set(roots);
  // Iterating a set also visits what is added meanwhile.
  for (const member of members) {
    for (const entry of table.byElder.get(member.pid) ?? []) {
      if (entry.start >= member.start) members.add(entry);
    }
  }
  return [...members];
}

function signal(entries: readonly ProcessEntry[], name: NodeJS.Signals): void {
  for (const entry of entries) {
    try {
      if (isCurrent(entry)) process.kill(entry.pid, name);
    } catch {
      // It has just gone, or it now belongs to another user. The next scan tells which.
    }
  }
}
