/** A session's deadlines, in milliseconds up to 10⁹. Each is a named `after` delay in a machine. */
export interface Timeouts {
  /**
   * Launching the agent and its handshake, without any wait in line. On expiry the start is rolled back, or the turn
   * that woke the session fails. Default: 30 000.
   */
  startup: number;
  /**
   * A start's first write to the store, and then its acknowledgement. On expiry the start is rolled back.
   * Default: 5 000.
   */
  finalization: number;
  /** From sending a prompt until the agent takes it. On expiry the session is retired. Default: 30 000. */
  turnStart: number;
  /** Delivering one response, steer or cancel. On expiry the session is retired. Default: 30 000. */
  command: number;
  /** From a cancel until the agent has stopped. On expiry the session is retired. Default: 30 000. */
  cancel: number;
  /**
   * A whole turn, less the time that its requests wait. On expiry the turn is stopped, and fails.
   * Default: 1 800 000, which is 30 minutes.
   */
  turn: number;
  /** From asking the agent to exit until it is killed. Default: 5 000. */
  close: number;
  /** One write to the store. On expiry the write counts as failed. Default: 5 000. */
  store: number;
  /** How long closing the runtime waits for this session. On expiry its processes are ended. Default: 60 000. */
  shutdown: number;
  /**
   * Time without output, while no tool runs and no request waits. On expiry the turn is stopped, and fails.
   * Default: off.
   */
  silence?: number;
  /** The wait for the response to a request. On expiry the turn is stopped, and fails. Default: off. */
  request?: number;
  /**
   * The wait for a usage limit to lift, including any time that the computer sleeps. On expiry the turn fails with
   * `usage_limit`. Default: 24 hours.
   */
  limitWait?: number;
  /**
   * Copying files into a new worktree, and again its submodules and setup commands. On expiry the start is rolled back.
   * Default: 600 000.
   */
  setup?: number;
  /**
   * Recording the files once, or restoring them. On expiry the turn is not sent, or the rewind is undone.
   * Default: 300 000.
   */
  checkpoint?: number;
}

/** The deadlines of a session that sets none. */
export const DEFAULT_TIMEOUTS: Readonly<Timeouts> = {
  startup: 30_000,
  finalization: 5_000,
  turnStart: 30_000,
  command: 30_000,
  cancel: 30_000,
  turn: 1_800_000,
  close: 5_000,
  store: 5_000,
  shutdown: 60_000,
};

/** A day, which outlasts a plan's short window and not its weekly one. */
export const DEFAULT_LIMIT_WAIT = 86_400_000;

/** The longest timeout, about 11 days. Timers overflow at 2^31 ms, and some delays are twice a timeout. */
export const MAX_TIMEOUT = 1_000_000_000;

/** How long a session that was found to need its process does not offer it again. */
export const RECHECK_MS = 5_000;

/** How long a machine waits for an agent to end: the agent's time to exit, and then time to kill it. */
export function releaseDelay(timeouts: Timeouts): number {
  return timeouts.close + 5_000;
}

/** How long a worktree's setup may take. */
export function setupDelay({ setup = 600_000 }: Timeouts): number {
  return setup;
}

/** How long a start waits for its worktree. That has deadlines of its own, and this one only backs them up. */
export function worktreeDelay(timeouts: Timeouts): number {
  return Math.min(4 * timeouts.startup + 2 * setupDelay(timeouts) + 2 * releaseDelay(timeouts), 2 * MAX_TIMEOUT);
}

/** How long a machine waits for a checkpoint. The first of a session copies every file. */
export function checkpointDelay({ checkpoint = 300_000 }: Timeouts): number {
  return checkpoint;
}

/** How long a turn waits to be stored. The journal's own deadline comes first, and this one only backs it up. */
export function recordDelay(timeouts: Timeouts): number {
  return 2 * timeouts.store;
}

/** The source of time for every machine. XState's `SimulatedClock` is one. */
export interface Clock {
  /** The time of day, for timestamps. It may jump. */
  now(): number;
  /** The time that timers count, for durations. It stands still while the computer sleeps. Default: `now`. */
  monotonic?(): number;
  /** Calls back after `ms` milliseconds, and gives a handle for `clearTimeout`. */
  setTimeout(callback: () => void, ms: number): unknown;
  /** Cancels a timer. */
  clearTimeout(handle: unknown): void;
}
