import { type AgentEvent, NO_USAGE, totalUsage, type Usage } from '../../../machines/contract/index.js';
import type { Frame } from '../../claude/frames.js';
import { hidesSteps, SessionTotals } from '../../claude/session-totals.js';
import { type AddedUsage, UsageMeter } from '../../claude/usage-meter.js';
import type { JsonRpc } from '../../shared/json-rpc.js';
import { usageSince } from '../../shared/usage.js';
import { FROM_HOST } from '../preload/names.js';

/** What a turn has used: by Claude Code's frames, and under a budget by its totals too, which have a sub-agent's output sooner. */
export class TurnUsage {
  readonly #meter = new UsageMeter();
  #totals?: SessionTotals;
  #hasHiddenSteps = false;
  /** What was reported from the totals, and no frame has told yet. */
  #ahead: Usage = NO_USAGE;
  #reported: Usage = NO_USAGE;

  /** Starts a turn. It gets the connection if a budget holds its steps. */
  async begin(rpc: JsonRpc | undefined): Promise<void> {
    this.#hasHiddenSteps = false;
    this.#ahead = this.#reported = NO_USAGE;
    this.#totals = rpc && new SessionTotals({ request: () => rpc.request(FROM_HOST.usage, {}) });
    await this.#totals?.begin();
  }

  /** What a frame adds. One that comes twice adds nothing the second time. */
  add(frame: Frame | undefined): AgentEvent[] {
    return this.#meter.add(frame).flatMap((more) => {
      const data = { ...more.data, ...usageSince(this.#ahead, more.data) };
      this.#ahead = usageSince(more.data, this.#ahead);
      return this.#report({ ...more, data });
    });
  }

  /** All that is not counted yet when a model call is held, given the frames that the hold may have overtaken. */
  async atHeldStep(frames: (Frame | undefined)[]): Promise<AgentEvent[]> {
    this.#hasHiddenSteps ||= frames.some(hidesSteps);
    const events = frames.flatMap((frame) => this.add(frame));
    // If the reading fails, the result still has these tokens.
    const reading = this.#hasHiddenSteps ? await this.#totals?.read().catch(() => undefined) : undefined;
    if (!reading) return events;
    const data = usageSince(this.#reported, reading.data);
    this.#ahead = totalUsage([this.#ahead, data]);
    return [...events, ...this.#report({ ...reading, data })];
  }

  #report(more: AddedUsage): AgentEvent[] {
    this.#reported = totalUsage([this.#reported, more.data]);
    return [{ type: 'usage', ...more }];
  }
}
