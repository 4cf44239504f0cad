import { z } from 'zod';
import { identifier } from './parse.js';
import { type SessionOptions, sessionOptions } from './session-options.js';

/** How a `run` wants its session started, or opened if it is stored. */
export interface RunOpening {
  options: SessionOptions;
  /** As the option of `run`. With `caller`, a handler in another process answers, so the agent's own is not asked. */
  whenAsked?: 'deny' | 'wait' | 'caller' | undefined;
  /** Whether a stored session goes on even if it has other options. */
  attaches: boolean;
  /** See `StartPlan.restatesTask`. */
  restatesTask?: boolean | undefined;
}

/** The opening of a dispatcher's `run`, on its way to the runtime that is to hold the session. */
export interface PlacedRun extends RunOpening {
  options: SessionOptions & { id: string };
  /** Stands for the options. The run's prompt has it too, and so never runs in a session that was opened with others. */
  key: string;
}

/** Checks `PlacedRun`. */
export const placedRun = z.strictObject({
  options: sessionOptions.extend({ id: identifier }),
  whenAsked: z.enum(['deny', 'wait', 'caller']).optional(),
  attaches: z.boolean(),
  restatesTask: z.boolean().optional(),
  key: identifier,
});
