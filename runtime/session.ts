import { z } from 'zod';
import type { Capabilities } from '../machines/adapter.js';
import { parse } from './options/parse.js';
import { prompt, type TurnOptions, turnOptions } from './options/turn-options.js';
import { liveSource } from './reading/live-source.js';
import type { SessionSource } from './reading/sources.js';
import { send, turnInProgress } from './session/send.js';
import type { SessionDriver } from './session/session-driver.js';
import { SessionView } from './session-view.js';
import { Turn } from './turn.js';

const closeOptions = z.strictObject({ force: z.boolean().default(false) });

/** One conversation with one agent in one workspace, held by this runtime. */
export class Session extends SessionView implements AsyncDisposable {
  readonly #driver: SessionDriver;
  readonly #source: SessionSource;

  constructor(driver: SessionDriver) {
    const source = liveSource(driver);
    super(source);
    this.#driver = driver;
    this.#source = source;
  }

  get capabilities(): Capabilities {
    return { ...this.#driver.config.adapter.capabilities };
  }

  /** Starts a turn, and resolves once it is stored. Fails with `turn_in_progress` while another runs. */
  async send(text: string, options: TurnOptions = {}): Promise<Turn> {
    const turn = await send(
      this.#driver,
      this.#source,
      parse(prompt, text, 'prompt'),
      parse(turnOptions, options, 'turn options'),
    );
    return new Turn(this.#source, turn);
  }

  /**
   * Ends the agent's processes and keeps the session for `openSession`. While a turn runs it fails with
   * `turn_in_progress`, unless `force` is set, which interrupts the turn.
   */
  async close(options: { force?: boolean } = {}): Promise<void> {
    const { force } = parse(closeOptions, options, 'close options');
    const driver = this.#driver;
    if (!driver.tell({ type: 'close', force }) && this.status.state === 'busy') throw turnInProgress(driver.turn?.id);
    await driver.ended;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close({ force: true });
  }
}
