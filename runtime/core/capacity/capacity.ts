import { z } from 'zod';
import { MAX_TIMEOUT } from '../../../machines/contract/index.js';
import { SessionSlots } from './session-slots.js';
import { SlotPool } from './slot-pool.js';

/** How much work may go on at once. More waits in line. */
export interface WorkLimits {
  /**
   * The most sessions that may have an agent running, however many helper processes each has. Past it, a start or a
   * turn waits. Default: no limit.
   */
  processes?: number | undefined;
  /** The most turns that agents may work on at once. Past it, a turn waits. Default: no limit. */
  runningTurns?: number | undefined;
}

/** The `limits` of a runtime: those below, and `processes` and `runningTurns` for all its agents together. */
export interface Limits extends WorkLimits {
  /**
   * The most sessions that the runtime may hold, asleep or not. One more fails with `session_limit`. Default: no limit.
   */
  sessions?: number | undefined;
  /**
   * How long an idle session keeps its process before it goes to sleep. It is also how long a waiting request keeps its
   * place while other work waits for one. Default: 600 000.
   */
  idleMs?: number | undefined;
  /** Limits for single agents, by name. Past one, only that agent's work waits. Default: none. */
  agents?: Record<string, WorkLimits> | undefined;
}

const unlimited = z.literal(Number.POSITIVE_INFINITY);
const count = z.union([z.int().min(1), unlimited], { error: 'expected a whole number of 1 or more' }).optional();
const workLimits = z.strictObject({ processes: count, runningTurns: count });

/** Checks `Limits`. */
export const limits = workLimits.extend({
  sessions: count,
  idleMs: count,
  agents: z.record(z.string(), workLimits).optional(),
});

type Pools = Record<keyof WorkLimits, SlotPool[]>;

/** The pools of one runtime. */
export class Capacity {
  readonly sessions: number;
  readonly idleMs: number;
  readonly #overall: Pools;
  readonly #byAgent: ReadonlyMap<string, Pools>;

  constructor({ sessions = Number.POSITIVE_INFINITY, idleMs = 600_000, agents = {}, ...overall }: Limits) {
    this.sessions = sessions;
    this.idleMs = Math.min(idleMs, MAX_TIMEOUT);
    this.#overall = poolsFor(overall);
    this.#byAgent = new Map(Object.entries(agents).map(([name, own]) => [name, poolsFor(own, this.#overall)]));
  }

  /** The slots of a session of an agent. `giveWay` is called when other work needs a slot that it has offered. */
  slotsFor(agent: string, giveWay: () => void): SessionSlots {
    const { processes, runningTurns } = this.#byAgent.get(agent) ?? this.#overall;
    return new SessionSlots(processes, runningTurns, giveWay);
  }
}

function poolsFor(own: WorkLimits, outer?: Pools): Pools {
  const pools = (name: keyof WorkLimits): SlotPool[] => [
    ...(own[name] ? [new SlotPool(own[name])] : []),
    ...(outer?.[name] ?? []),
  ];
  return { processes: pools('processes'), runningTurns: pools('runningTurns') };
}
