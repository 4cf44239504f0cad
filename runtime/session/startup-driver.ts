import type { Conversation } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import type { AgentEvent } from '../../machines/events.js';
import type { StartupOutput } from '../../machines/startup-machine.js';
import type { NewSession, StoredOptions, StoredSession } from '../../store/store.js';
import { deferred } from '../deferred.js';
import type { LaunchPlan } from './agent-link.js';
import type { SessionDriver } from './session-driver.js';

/** How a session comes to be held: as a new row, or by claiming a stored one. */
export interface StartPlan {
  mode: 'create' | 'reopen';
  options: StoredOptions;
  /** What a new session continues or branches, and the session whose conversation that is. */
  source?: { conversation: Conversation; fork: boolean; sessionId?: string };
}

/** An agent's chatter during its handshake is kept up to this many events. */
const MAX_EARLY_EVENTS = 100;

/** The effects of a session's start. `startupMachine` decides when each happens. */
export class StartupDriver {
  /** Resolves when the session is ready for its caller's acknowledgement. */
  readonly offered = deferred();
  /** Settles when the start is over, which on failure is after its rollback. */
  readonly finished = deferred();
  /** Whether there is a conversation to lose. */
  history: StoredSession['history'] = 'none';
  readonly #session: SessionDriver;
  readonly #plan: StartPlan;
  /** What the agent said before `session.ready`, which is published first. Undefined from then on. */
  #early: AgentEvent[] | undefined = [];
  #claiming: Promise<unknown> = Promise.resolve();
  #resumed = false;
  #error?: ReinsError;

  constructor(session: SessionDriver, plan: StartPlan) {
    this.#session = session;
    this.#plan = plan;
  }

  /** Whether `session.ready` is still to come. */
  get isEarly(): boolean {
    return this.#early !== undefined;
  }

  hold(event: AgentEvent): void {
    if (this.#early && this.#early.length < MAX_EARLY_EVENTS) this.#early.push(event);
  }

  reconcile(): Promise<void> {
    const claiming = this.#noting('The store could not be read', () => this.#claim());
    this.#claiming = claiming.catch(() => {});
    return claiming;
  }

  deferRow(): void {
    this.#error = undefined;
    this.#session.journal.patch({ create: this.#newRow() });
  }

  open(signal: AbortSignal): Promise<void> {
    return this.#noting('The agent could not be started', async () => {
      const session = this.#session;
      const { adapter, capabilities, options } = session.config;
      const { conversation } = session;
      if (this.history === 'none') return this.#launch({});
      try {
        if (conversation && capabilities.resume !== 'unsupported') {
          return await this.#launch({ resume: conversation, fork: this.#plan.source?.fork });
        }
        throw new ReinsError(
          'resume_failed',
          `"${adapter.kind}" cannot continue this conversation. Start a new session.`,
        );
      } catch (cause) {
        const error = session.failure(cause, 'The agent could not be started');
        // If no turn is known to have reached the agent and it has no such conversation, nothing is lost.
        const isLoss = this.history === 'started';
        if (error.code !== 'resume_failed' || (isLoss && options.onResumeFailure !== 'fresh')) throw error;
        const message = `A new conversation was begun, since the old one could not be continued: ${error.message}`;
        await session.relink(signal);
        await this.#launch({});
        if (isLoss) session.emit({ type: 'warning', data: { code: 'resume_failed', message } });
      }
    });
  }

  commit(): Promise<void> {
    const session = this.#session;
    const { conversation, config, journal } = session;
    const early = this.#early ?? [];
    this.#early = undefined;
    journal.patch({ conversation, options: this.#plan.options });
    journal.append(null, {
      type: 'session.ready',
      data: {
        agent: config.options.agent,
        kind: config.adapter.kind,
        resumed: this.#resumed,
        ...(conversation && { nativeId: conversation.nativeId }),
        ...(this.#plan.source?.sessionId && { forkedFrom: this.#plan.source.sessionId }),
      },
    });
    for (const event of early) session.emit(event);
    return journal.synced();
  }

  confirm(): Promise<void> {
    this.#session.journal.patch({ acknowledged: true });
    return this.#session.journal.synced();
  }

  /** A claim that outlasted its budget may still land, so the release waits for it. */
  async undo(): Promise<void> {
    const { journal, claim, services } = this.#session;
    journal.close();
    await this.#claiming;
    await services.store.release(claim, this.#plan.mode === 'create' ? 'notStarted' : 'notReopened');
  }

  finish(output: StartupOutput): void {
    if (output.failure === null) this.finished.resolve();
    else this.finished.reject(this.#explain(output));
  }

  async #claim(): Promise<void> {
    const session = this.#session;
    const { store } = session.services;
    session.conversation = this.#plan.source?.conversation;
    if (session.conversation) this.history = 'started';
    await store.recover();
    if (this.#plan.mode === 'create') return store.create(session.claim, this.#newRow());
    const stored = await store.claim(session.claim);
    // What came from elsewhere has a history although the session may have had no turn.
    this.history = session.config.options.resume === undefined ? stored.history : 'started';
    session.restore(stored);
  }

  #launch(plan: LaunchPlan): Promise<void> {
    this.#resumed = plan.resume !== undefined;
    this.#session.conversation = plan.fork ? undefined : plan.resume;
    return this.#session.link.open(plan);
  }

  #newRow(): NewSession {
    const { id, config, createdAt } = this.#session;
    const { agent, cwd, threadId, owner, org, metadata } = config.options;
    const { kind } = config.adapter;
    const { options, source } = this.#plan;
    const nativeId = source?.fork ? undefined : source?.conversation.nativeId;
    return { id, agent, kind, cwd, nativeId, threadId, owner, org, metadata, options, createdAt };
  }

  async #noting(doing: string, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (cause) {
      // No prompt has been sent, so the agent has done nothing.
      this.#error = this.#session.failure(cause, doing).with({ uncertain: false });
      throw this.#error;
    }
  }

  #explain({ phase, failure }: StartupOutput): ReinsError {
    const { config, error } = this.#session;
    const { startup, finalization } = config.settings.timeouts;
    if (failure === 'error') return this.#error as ReinsError;
    if (failure === 'aborted')
      return error?.with({ uncertain: false }) ?? new ReinsError('cancelled', 'The start was given up.');
    if (phase === 'opening') {
      return new ReinsError(
        'timeout',
        `The agent was not ready within ${startup} ms (timeouts.startup), and was stopped.`,
      );
    }
    if (phase === 'acknowledging') {
      return new ReinsError(
        'session_start_ack_timeout',
        `The start was not acknowledged within ${finalization} ms (timeouts.finalization), and was rolled back. Start again.`,
      );
    }
    return new ReinsError(
      'store',
      'The store did not answer in time (timeouts.store, timeouts.finalization), so the start was rolled back. ' +
        'Check whether another program has it locked.',
    );
  }
}
