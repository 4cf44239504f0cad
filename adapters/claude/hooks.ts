import { lacking } from '../shared/missing-features.js';
import type { ControlChannel } from './channel.js';
import { Handshake } from './frames.js';
import { CLAUDE_CODE } from './launch.js';

/** In seconds. It is near the longest that a timer can hold. */
const NO_TIMEOUT = 2_000_000;

/**
 * Comes before every tool call. It outranks allow rules and Claude Code's own idea of a harmless command, which lets
 * `grep -R` follow a link out of the workspace.
 */
const BEFORE_CALLS = { PreToolUse: [{ hookCallbackIds: ['reins'], timeout: NO_TIMEOUT, onFailure: 'block' }] };

/** Holds the next model call until a budget has counted the last. */
const BETWEEN_STEPS = { PostToolBatch: [{ hookCallbackIds: ['step'] }] };

/** Holds the first model call of a run that Claude Code begins by itself. */
const BEFORE_RUNS = { UserPromptSubmit: [{ hookCallbackIds: ['step'], timeout: NO_TIMEOUT }] };

/** Our hooks in one process. The one between steps costs each step a round trip, so it is added when first needed. */
export class Hooks {
  /** For the handshake. Work that Claude Code begins by itself has no prompt before which a hook could be added. */
  readonly atStart: object;
  readonly #channel: ControlChannel;
  #holdsSteps: boolean;

  constructor(channel: ControlChannel, background: boolean) {
    this.#channel = channel;
    this.#holdsSteps = background;
    this.atStart = background ? { ...BEFORE_CALLS, ...BETWEEN_STEPS, ...BEFORE_RUNS } : BEFORE_CALLS;
  }

  /** Has Claude Code wait for us between steps from now on. A repeated handshake replaces the hooks, and nothing else. */
  async holdSteps(): Promise<void> {
    if (this.#holdsSteps) return;
    const reply = await this.#channel.request({ subtype: 'initialize', hooks: { ...BEFORE_CALLS, ...BETWEEN_STEPS } });
    if (!Handshake.safeParse(reply).data?.hooks_applied)
      throw lacking(CLAUDE_CODE, 'a way to add a hook between steps');
    this.#holdsSteps = true;
  }
}
