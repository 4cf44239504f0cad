import { z } from 'zod';
import { identifier } from './parse.js';

/** The options of {@link Turn.steer}. */
export interface SteerOptions {
  /** Makes the call safe to repeat, even after the turn's end: a turn takes one steer of each id. Default: none. */
  id?: string | undefined;
  /**
   * What happens to the steer if the turn waits for a usage limit, or begins to before the agent has the text. With
   * `fail`, the call fails with `turn_not_running`, and the agent never gets the text. Default: `wait`, with the turn.
   */
  onUsageLimit?: 'fail' | 'wait' | undefined;
}

/** Checks `SteerOptions`. */
export const steerOptions = z.strictObject({ id: identifier, onUsageLimit: z.enum(['fail', 'wait']) }).partial();
