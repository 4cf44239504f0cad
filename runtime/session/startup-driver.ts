import type { Conversation } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import type { PermissionMode } from '../../machines/requests.js';
import type { StartupOutput } from '../../machines/startup-machine.js';
import type { NewSession, StoredOptions } from '../../store/store.js';
import { deferred } from '../deferred.js';
import { packOptions } from '../options/stored-options.js';
import { restoreSchema } from '../schema/compile-schema.js';
import { notReady } from '../turns/turn-error.js';
import type { SessionDriver } from './session-driver.js';

/** How a session comes to be held: as a new row, or by claiming a stored one. */
export interface StartPlan {
  mode: 'create' | 'reopen';
  options: StoredOptions;
  /** The mode to store, if the session's own is for this opening alone. */
  storedMode?: PermissionMode;
  /** What a new session continues or branches, and the session whose conversation that is. */
  source?: { conversation: Conversation; fork: boolean; sessionId?: string };
}

/** The effects of a session's start. `startupMachine` decides when each happens. */
export class StartupDriver {
  /** Resolves when the session is ready for its caller's acknowledgement. */
  readonly offered = deferred();
  /** Settles when the start is over, which on failure is after its rollback. */
  readonly finished = deferred();
  readonly #session: SessionDriver;
  readonly #plan: StartPlan;
  #claiming: Promise<unknown> = Promise.resolve();
  #error?: ReinsError;

  constructor(session: SessionDriver, plan: StartPlan) {
    this.#session = session;
    this.#plan = plan;
  }

  /** The session's mode, if a later owner would not find it in the store. */
  get unstoredMode(): PermissionMode | undefined {
    const { permissions } = this.#session.config.settings;
    return (this.#plan.storedMode ?? permissions) === permissions ? undefined : permissions;
  }

  /** The session's options as they are now, for the store. */
  packOptions(): Promise<StoredOptions> {
    const { id, config, services } = this.#session;
    const { storedMode = config.options.permissions } = this.#plan;
    return packOptions(id, { ...config.options, permissions: storedMode }, services.sealer);
  }

  reconcile(): Promise<void> {
    const claiming = this.#noting(this.#claim());
    this.#claiming = claiming.catch(() => {});
    return claiming;
  }

  deferRow(): void {
    this.#error = undefined;
    this.#session.journal.patch({ create: this.#newRow() });
  }

  open(signal: AbortSignal): Promise<void> {
    return this.#noting(this.#session.agent.open(signal, this.#plan.source?.fork));
  }

  commit(): Promise<void> {
    const { agent, journal } = this.#session;
    journal.patch({ options: this.#plan.options });
    agent.announceReady(this.#plan.source?.sessionId);
    return journal.synced();
  }

  confirm(): Promise<void> {
    this.#session.journal.patch({ acknowledged: true });
    return this.#session.journal.synced();
  }

  /** A claim that outlasted its budget may still land, so the release waits for it. */
  async undo(): Promise<void> {
    const { journal, claim, services, agent } = this.#session;
    journal.close();
    await this.#claiming;
    await Promise.all([
      services.store.release(claim, this.#plan.mode === 'create' ? 'notStarted' : 'notReopened'),
      this.#plan.mode === 'create' && agent.unmakePlace(),
    ]);
  }

  finish(output: StartupOutput): void {
    if (output.failure === null) this.finished.resolve();
    else this.finished.reject(this.#explain(output));
  }

  async #claim(): Promise<void> {
    const { services, agent, claim, config, permissions, journal, feed, queue } = this.#session;
    const { store } = services;
    agent.conversation = this.#plan.source?.conversation;
    if (agent.conversation) agent.history = 'started';
    await store.recover();
    if (this.#plan.mode === 'create') return store.create(claim, this.#newRow());

    const stored = await store.claim(claim);
    agent.conversation = stored.conversation;
    // What came from elsewhere has a history although the session may have had no turn.
    agent.history = config.options.resume === undefined ? stored.history : 'started';
    permissions.restore(stored.grants);
    journal.continueFrom(stored.lastSeq);
    feed.continueFrom(stored.lastSeq);
    for (const turn of await store.waitingTurns(claim.sessionId)) {
      const { outputSchema } = turn.input;
      queue.restore({ ...turn, named: false, schema: outputSchema && restoreSchema(outputSchema) });
    }
  }

  #newRow(): NewSession {
    const { id, config, createdAt } = this.#session;
    const { agent, cwd, threadId, owner, org, metadata } = config.options;
    const { kind } = config.adapter;
    const { options, source } = this.#plan;
    const nativeId = source?.fork ? undefined : source?.conversation.nativeId;
    return { id, agent, kind, cwd, nativeId, threadId, owner, org, metadata, options, createdAt };
  }

  async #noting(work: Promise<void>): Promise<void> {
    try {
      await work;
    } catch (cause) {
      // No prompt has been sent, so the agent has done nothing.
      this.#error = this.#session.failure(cause, 'The session could not be started').with({ uncertain: false });
      throw this.#error;
    }
  }

  #explain({ phase, failure }: StartupOutput): ReinsError {
    const { config, error } = this.#session;
    const { timeouts } = config.settings;
    if (failure === 'error') return this.#error as ReinsError;
    if (failure === 'aborted')
      return error?.with({ uncertain: false }) ?? new ReinsError('cancelled', 'The start was given up.');
    if (phase === 'opening') return notReady(timeouts);
    if (phase === 'acknowledging') {
      return new ReinsError(
        'session_start_ack_timeout',
        `The start was not acknowledged within ${timeouts.finalization} ms (timeouts.finalization), and was rolled back. Start again.`,
      );
    }
    return new ReinsError(
      'store',
      'The store did not answer in time (timeouts.store, timeouts.finalization), so the start was rolled back. ' +
        'Check whether another program has it locked.',
    );
  }
}
