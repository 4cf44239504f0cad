import { z } from 'zod';
import { MAX_TIMEOUT } from '../../machines/timeouts.js';
import { Line } from './line.js';
import { Seat } from './seat.js';

/** How much work may go on at once. More waits in line. */
export interface WorkLimits {
  /** Sessions that have an agent running. */
  processes?: number | undefined;
  runningTurns?: number | undefined;
}

/** The `limits` of a runtime. All but `idleMs` are unlimited by default. */
export interface Limits extends WorkLimits {
  /** Sessions that the runtime holds, asleep or not. One more is refused. */
  sessions?: number | undefined;
  /** How long a session keeps its process while idle, and a request its place while others wait. Default: 600 000. */
  idleMs?: number | undefined;
  /** Further limits for single agents, by name. */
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

type Lines = Record<keyof WorkLimits, Line[]>;

/** The lines of one runtime. */
export class Capacity {
  readonly sessions: number;
  readonly idleMs: number;
  readonly #overall: Lines;
  readonly #byAgent: ReadonlyMap<string, Lines>;

  constructor({ sessions = Number.POSITIVE_INFINITY, idleMs = 600_000, agents = {}, ...overall }: Limits) {
    this.sessions = sessions;
    this.idleMs = Math.min(idleMs, MAX_TIMEOUT);
    this.#overall = linesFor(overall);
    this.#byAgent = new Map(Object.entries(agents).map(([name, own]) => [name, linesFor(own, this.#overall)]));
  }

  /** A seat for a session of an agent. `giveWay` is called when other work needs a place that it has offered. */
  seat(agent: string, giveWay: () => void): Seat {
    const { processes, runningTurns } = this.#byAgent.get(agent) ?? this.#overall;
    return new Seat(processes, runningTurns, giveWay);
  }
}

function linesFor(own: WorkLimits, outer?: Lines): Lines {
  const lines = (name: keyof WorkLimits): Line[] => [
    ...(own[name] ? [new Line(own[name])] : []),
    ...(outer?.[name] ?? []),
  ];
  return { processes: lines('processes'), runningTurns: lines('runningTurns') };
}
