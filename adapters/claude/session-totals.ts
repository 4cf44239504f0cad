import { z } from 'zod';
import { NO_USAGE, totalUsage, type Usage } from '../../machines/contract/index.js';
import { usageSince } from '../shared/usage.js';
import type { ControlChannel } from './channel.js';
import { type Frame, ModelUsage } from './frames.js';
import { type AddedUsage, usageOf } from './usage-meter.js';

const Report = z.object({ session: z.object({ model_usage: z.record(z.string(), ModelUsage) }) });

/** Asks Claude Code what a turn has used so far. Its frames tell a sub-agent's output and a compaction only at the end. */
export class SessionTotals {
  readonly #channel: Pick<ControlChannel, 'request'>;
  #start: Usage = NO_USAGE;
  #last = new Map<string, Usage>();

  constructor(channel: Pick<ControlChannel, 'request'>) {
    this.#channel = channel;
  }

  /** Notes what earlier turns have used. */
  async begin(): Promise<void> {
    this.#last = await this.#ask();
    this.#start = totalUsage([...this.#last.values()]);
  }

  /** All since `begin`, with the model that has written most since the last reading. */
  async read(): Promise<AddedUsage> {
    const before = this.#last;
    const now = await this.#ask();
    const written = (model: string): number =>
      usageSince(before.get(model) ?? NO_USAGE, now.get(model) ?? NO_USAGE).outputTokens;
    const [model] = [...now.keys()].sort((a, b) => written(b) - written(a));
    this.#last = now;
    return { data: usageSince(this.#start, totalUsage([...now.values()])), step: { model } };
  }

  async #ask(): Promise<Map<string, Usage>> {
    const { session } = Report.parse(await this.#channel.request({ subtype: 'get_usage', skip_behaviors: true }));
    return new Map(Object.entries(session.model_usage).map(([model, used]) => [model, usageOf(used)]));
  }
}

/** Whether a frame tells of steps that only the totals count in time. */
export function hidesSteps(frame: Frame | undefined): boolean {
  return frame?.type === 'system' && ['task_started', 'compact_boundary'].includes(frame.subtype);
}
