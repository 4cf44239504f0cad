import { z } from 'zod';
import { type Capabilities, ReinsError, type Rewind } from '../../machines/contract/index.js';
import { liveSource } from '../core/events/live-source.js';
import { identifier, parse } from '../core/options/parse.js';
import type { Prompt } from '../core/options/prompt.js';
import { type RewindOptions, rewindOptions } from '../core/options/rewind-options.js';
import { type ForkOptions, forkOptions, type RequestHandler } from '../core/options/session-options.js';
import { prepareTurn, type TurnOptions } from '../core/options/turn-options.js';
import type { LiveSessions } from '../core/session/live-sessions.js';
import type { SessionDriver } from '../core/session/session-driver.js';
import { turnInProgress } from '../core/turns/turn-error.js';
import { heldRunSession } from './run/run-session.js';
import { type ResultOptions, type RunResult, runInSession } from './run/run-turn.js';
import { refuseHeldByRun, sendTurn } from './send-turn.js';
import { SessionView } from './session-view.js';
import type { Turn } from './turn.js';

/** Checks the options of `close`. */
export const closeOptions = z.strictObject({ force: z.boolean().default(false) });

/**
 * One conversation with one agent in one workspace, held by this runtime. It also has all the members of
 * {@link SessionView}.
 */
export class Session extends SessionView implements AsyncDisposable {
  readonly #driver: SessionDriver;
  readonly #sessions: LiveSessions;

  constructor(driver: SessionDriver, sessions: LiveSessions) {
    super(liveSource(driver));
    this.#driver = driver;
    this.#sessions = sessions;
  }

  /** The folder that the agent works in: its worktree, if it has one. */
  get cwd(): string {
    return this.#driver.agent.cwd;
  }

  /** What its agent can do. */
  get capabilities(): Capabilities {
    return { ...this.#driver.config.capabilities };
  }

  /** The handler of its requests, if it has one. No store keeps a function, so pass it again when you reopen the session. */
  get onRequest(): RequestHandler | undefined {
    return this.#driver.config.options.onRequest;
  }

  /**
   * Starts or queues a turn, and resolves once it is stored.
   *
   * @example
   * ```ts
   * const turn = await session.send('Add a test for the parser', { whenBusy: 'queue' });
   * console.log(await turn.text());
   * ```
   */
  async send<Output = unknown>(prompt: Prompt, options: TurnOptions<Output> = {}): Promise<Turn<Output>> {
    refuseHeldByRun(this.#driver);
    return sendTurn(this.#driver, prepareTurn(this.#driver.config.adapter, prompt, options));
  }

  /**
   * Sends a turn and gives its result, as `Runtime.run` does, but leaves the session open.
   *
   * @example
   * ```ts
   * const { text, usage } = await session.run('Summarise your changes', { budget: { usd: 0.5 } });
   * ```
   */
  async run<Output = unknown>(
    prompt: Prompt,
    options: TurnOptions<Output> & ResultOptions = {},
  ): Promise<RunResult<Output>> {
    const driver = this.#driver;
    refuseHeldByRun(driver);
    return runInSession(heldRunSession(this.#sessions, driver), driver.config.adapter, prompt, options);
  }

  /** Gives an idle session another model, and stores that. Its next prompt starts the agent again, on the same conversation. */
  async setModel(model: string): Promise<void> {
    const { agent, journal } = this.#driver;
    const name = parse(identifier, model, 'model');
    await this.#whileIdle(() => agent.setModel(name));
    await journal.synced();
  }

  /** Turns `checkpoints` on or off for an idle session's later turns, and stores that. */
  async setCheckpoints(enabled: boolean): Promise<void> {
    const { agent, journal } = this.#driver;
    const checkpoints = parse(z.boolean(), enabled, 'checkpoints');
    await this.#whileIdle(() => agent.setCheckpoints(checkpoints));
    await journal.synced();
  }

  /**
   * Branches the conversation into a new session with the same options. Neither sees the other's later turns, but they
   * share their files. With `at`, the branch has the conversation as it was just before that turn, and the original and
   * the files stay as they are.
   *
   * @example
   * ```ts
   * const branch = await session.fork({ at: turn.id });
   * await branch.run('Try another approach');
   * ```
   */
  async fork(options: ForkOptions = {}): Promise<Session> {
    const driver = this.#driver;
    const overrides = parse(forkOptions, options, 'fork options');
    if (driver.config.capabilities.fork === 'unsupported') {
      throw new ReinsError('unsupported', `"${driver.config.adapter.kind}" cannot fork a conversation.`);
    }
    return this.#whileIdle(async () => new Session(await this.#sessions.fork(driver, overrides), this.#sessions));
  }

  /**
   * Goes back to just before a turn: the files, the conversation, or by default both. The session must be idle, and
   * prompts that are sent meanwhile wait. It fails with `unsaved_work` if it would overwrite changes that were made
   * outside the session.
   *
   * @example
   * ```ts
   * const rewind = await session.rewind(turn.id);
   * await session.rewind(rewind.id); // undoes the rewind
   * ```
   */
  async rewind(turnId: string, options: RewindOptions = {}): Promise<Rewind> {
    const { rewinds, queue } = this.#driver;
    const [to, wanted] = [parse(identifier, turnId, 'turn id'), parse(rewindOptions, options, 'rewind options')];
    return this.#whileIdle(() => {
      const made = rewinds.order(to, wanted);
      queue.offer();
      return made;
    });
  }

  /**
   * Ends the agent's processes and keeps the session for `openSession`. While a turn runs it fails with
   * `turn_in_progress`, unless `force` is set, which interrupts that turn and any that are queued.
   *
   * @example
   * ```ts
   * await session.close({ force: true });
   * ```
   */
  async close(options: { force?: boolean | undefined } = {}): Promise<void> {
    const { force } = parse(closeOptions, options, 'close options');
    const driver = this.#driver;
    if (!force) await driver.inOrder(async () => {});
    const { active } = driver.queue;
    if (!force && active && !driver.isEnding) throw turnInProgress(active.id);
    if (force || !active) driver.tell({ type: 'close' });
    await driver.ended;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close({ force: true });
  }

  /** Later sends wait, so that the work finds the conversation as it is now. */
  #whileIdle<Result>(work: () => Promise<Result>): Promise<Result> {
    const driver = this.#driver;
    return driver.inOrder(async () => {
      await driver.rewinds.settled();
      driver.refuseEnded();
      if (driver.queue.active) throw turnInProgress(driver.queue.active.id);
      return work();
    });
  }
}
