import type { Conversation } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import type { AgentEvent } from '../../machines/events.js';
import type { StartupOutput } from '../../machines/startup-machine.js';
import type { NewSession, StoredOptions, StoredSession } from '../../store/store.js';
import { deferred } from '../deferred.js';
import { supports } from '../options/session-config.js';
import type { SessionDriver } from './session-driver.js';

/** How a session comes to be held: as a new row, or by claiming a stored one. */
export interface StartPlan {
  mode: 'create' | 'reopen';
  options: StoredOptions;
}

/** An agent's chatter during its handshake is kept up to this many events. */
const MAX_EARLY_EVENTS = 100;

/** The effects of a session's start. `startupMachine` decides when each happens. */
export class StartupDriver {
  /** Resolves when the session is ready for its caller's acknowledgement. */
  readonly offered = deferred();
  /** Settles when the start is over, which on failure is after its rollback. */
  readonly finished = deferred();
  readonly #session: SessionDriver;
  readonly #plan: StartPlan;
  /** What the agent said before `session.ready`, which is published first. Undefined from then on. */
  #early: AgentEvent[] | undefined = [];
  #claiming: Promise<unknown> = Promise.resolve();
  #history: StoredSession['history'] = 'none';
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
      const { adapter, options } = this.#session.config;
      const certain = options.resume !== undefined || this.#history === 'started';
      const { conversation } = this.#session;
      const resumable = supports(adapter, 'resume') && conversation !== undefined;
      if (certain && !resumable) {
        throw new ReinsError(
          'resume_failed',
          `"${adapter.kind}" cannot continue this conversation. Start a new session.`,
        );
      }
      if (!resumable || (!certain && this.#history === 'none')) return this.#launch(undefined);
      try {
        return await this.#launch(conversation);
      } catch (error) {
        // No turn is known to have reached the agent, so if it has no such conversation, nothing is lost.
        if (certain || (error as ReinsError).code !== 'resume_failed') throw error;
        await this.#session.relink(signal);
        return this.#launch(undefined);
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
    const { resume } = session.config.options;
    if (resume !== undefined) session.conversation = { nativeId: resume };
    await store.recover();
    if (this.#plan.mode === 'create') return store.create(session.claim, this.#newRow());
    const stored = await store.claim(session.claim);
    this.#history = stored.history;
    session.restore(stored);
  }

  #launch(resume: Conversation | undefined): Promise<void> {
    this.#resumed = resume !== undefined;
    this.#session.conversation = resume;
    return this.#session.link.open(resume);
  }

  #newRow(): NewSession {
    const { id, config, createdAt } = this.#session;
    const { agent, cwd, resume, threadId, owner, org, metadata } = config.options;
    const { kind } = config.adapter;
    const { options } = this.#plan;
    return { id, agent, kind, cwd, nativeId: resume, threadId, owner, org, metadata, options, createdAt };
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
