import type { AgentEvent } from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import { classOf } from './failures.js';
import type { Notice, TurnError } from './frames.js';

type Snapshot = Notice<'account/rateLimits/updated'>['params']['rateLimits'];

const MINUTE = 60_000;
const MONTHS = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');

/** In Codex's own time zone, with the date unless it is today's. */
const RESET_TIME = /try again at (?:(\w{3}) (\d+)\w\w, (\d{4}) )?(\d+):(\d\d) ([AP])M/i;

/**
 * Makes `rate_limit` events. Only an error shows a refusal: a full window may be paid for by credits or be another
 * model's, and a refusal can come before any is full. So a snapshot waits for the notification that follows it.
 */
export class RateLimits {
  /** When the limit lifts that refused the latest request. */
  resetsAt?: number;
  /** How far Codex's clock is ahead of UTC, in milliseconds. */
  utcOffset = 0;
  #held?: { snapshot: Snapshot; raw: JsonObject };

  /** Takes each notification that we know, and gives the events that come before its own. */
  take(notice: Notice, raw: JsonObject): AgentEvent[] {
    if (notice.method === 'error' && /^(usage|rate)_limit$/.test(classOf(notice.params.error).code))
      return [this.#refusal(notice.params.error, raw)];
    const events = this.flush();
    if (notice.method === 'turn/started') this.resetsAt = undefined;
    if (notice.method === 'account/rateLimits/updated') this.#held = { snapshot: notice.params.rateLimits, raw };
    return events;
  }

  /** The event of a snapshot that no refusal has followed. */
  flush(): AgentEvent[] {
    const held = this.#held;
    this.#held = undefined;
    const [window] = windowsOf(held?.snapshot);
    if (!held || !window) return [];
    const { limitId = 'codex', credits } = held.snapshot;
    const isFull = window.utilization >= 1;
    const overage = isFull && limitId === 'codex' && credits?.hasCredits;
    const data = { status: isFull ? 'warning' : 'allowed', ...window, ...(overage && { overage }) } as const;
    return [{ type: 'rate_limit', data, raw: held.raw }];
  }

  #refusal({ message }: TurnError, raw: JsonObject): AgentEvent {
    const windows = windowsOf(this.#held?.snapshot);
    this.#held = undefined;
    // The message has only the minute.
    const minute = resetTimeIn(message, this.utcOffset);
    const window = windows.find(({ resetsAt = 0, utilization }) =>
      minute === undefined ? utilization >= 1 : resetsAt >= minute && resetsAt < minute + MINUTE,
    );
    this.resetsAt = window?.resetsAt ?? (minute && minute + MINUTE);
    const data = { status: 'rejected', ...window, ...(this.resetsAt && { resetsAt: this.resetsAt }) } as const;
    return { type: 'rate_limit', data, raw };
  }
}

/** A plan has a short and a long window. The fuller comes first, and of two that are full, the long one. */
function windowsOf(snapshot: Snapshot | undefined): { utilization: number; resetsAt?: number }[] {
  return [snapshot?.secondary, snapshot?.primary]
    .filter((window) => window !== undefined)
    .map(({ usedPercent, resetsAt }) => ({ utilization: usedPercent / 100, resetsAt: resetsAt && resetsAt * 1000 }))
    .sort((a, b) => b.utilization - a.utilization);
}

function resetTimeIn(message: string, utcOffset: number): number | undefined {
  const [, month, day, year, hour, minute, half] = RESET_TIME.exec(message) ?? [];
  if (!hour) return undefined;
  const date = new Date(month ? Date.UTC(Number(year), MONTHS.indexOf(month), Number(day)) : Date.now() + utcOffset);
  return date.setUTCHours((Number(hour) % 12) + (half === 'P' ? 12 : 0), Number(minute), 0, 0) - utcOffset;
}
