import type { StartupOutput } from '../../../machines/charts/startup-machine.js';
import { type Conversation, type PermissionMode, ReinsError } from '../../../machines/contract/index.js';
import type { Journal } from '../../../store/journal/journal.js';
import type { Sealer } from '../../../store/sealing/sealer.js';
import type { Claim, NewSession, Store, StoredOptions, StoredSession, StoredTurn } from '../../../store/store.js';
import type { SessionAgent } from '../agent/session-agent.js';
import { deferred } from '../async/deferred.js';
import { unsealInput } from '../requests/recorded-response.js';
import { notReady } from '../turns/turn-error.js';

/** How a session comes to be held: as a new row, or by claiming a stored one. */
export interface StartPlan {
  mode: 'create' | 'reopen';
  options: StoredOptions;
  /** The mode to store, if the session's own is for this opening alone. */
  storedMode?: PermissionMode;
  /** Whether the runtime opens it for work of its own. */
  borrowed?: boolean;
  /** Whether a `run` of this runtime opens it, and closes it when its own turn has ended. */
  closedByRun?: boolean;
  /** Whether a `run` opens it that takes up its own interrupted turn with a prompt that quotes the task. */
  restatesTask?: boolean | undefined;
  /** What a new session continues or branches, and the session whose conversation that is. */
  source?: { conversation: Conversation; fork: boolean; before?: string; sessionId?: string };
}

/** What a start needs of its session. */
interface StartupParts {
  claim: Claim;
  createdAt: number;
  store: Store;
  sealer: Sealer;
  journal: Pick<Journal, 'patch' | 'synced' | 'close'>;
  agent: Readonly<Pick<SessionAgent, 'config' | 'launchError' | 'history' | 'announceReady' | 'rollBackWorkspace'>>;
  /** Takes over what the store has of a session that is reopened. */
  reopen(stored: StoredSession, waiting: StoredTurn[]): Promise<void>;
}

/** The effects of a session's start. `startupMachine` decides when each happens. */
export class StartupDriver {
  /** Settles when the start is over, which on failure is after its rollback. */
  readonly finished = deferred();
  readonly #parts: StartupParts;
  readonly #plan: StartPlan;
  #claiming: Promise<unknown> = Promise.resolve();
  #claimError?: ReinsError;

  constructor(plan: StartPlan, parts: StartupParts) {
    this.#parts = parts;
    this.#plan = plan;
  }

  reconcile(): Promise<void> {
    const claiming = this.#claim();
    this.#claiming = claiming.catch((cause: unknown) => {
      // No prompt has been sent, so the agent has done nothing.
      this.#claimError = ReinsError.wrap(cause, 'protocol', 'The session could not be started').with({
        uncertain: false,
      });
    });
    return claiming;
  }

  deferRow(): void {
    this.#parts.journal.patch({ create: this.#newRow() });
  }

  commit(): Promise<void> {
    const { agent, journal } = this.#parts;
    journal.patch({ options: this.#plan.options });
    agent.announceReady(this.#plan.source?.sessionId);
    return journal.synced();
  }

  confirm(): Promise<void> {
    this.#parts.journal.patch({ acknowledged: true });
    return this.#parts.journal.synced();
  }

  /** A claim that outlasted its budget may still land, so the release waits for it. */
  async undo(): Promise<void> {
    const { journal, claim, store, agent } = this.#parts;
    const isNew = this.#plan.mode === 'create';
    journal.close();
    await this.#claiming;
    await Promise.all([store.release(claim, isNew ? 'notStarted' : 'notReopened'), isNew && agent.rollBackWorkspace()]);
  }

  /** `loss` is why the session was told to end meanwhile, if it knows. */
  finish(output: StartupOutput, loss: ReinsError | undefined): void {
    if (output.failure === null) this.finished.resolve();
    else this.finished.reject(this.#explain(output, loss));
  }

  async #claim(): Promise<void> {
    const { store, sealer, agent, claim, reopen } = this.#parts;
    const { mode, source } = this.#plan;
    if (source) agent.history.restore(source.conversation, 'started', source.fork, source.before);
    await store.recover();
    if (mode === 'create') return store.create(claim, this.#newRow());
    const stored = await store.claim(claim);
    // What came from elsewhere has a history although the session may have had no turn.
    agent.history.restore(stored.conversation, agent.config.options.resume === undefined ? stored.history : 'started');
    const waiting = await store.waitingTurns(claim.sessionId);
    await reopen(
      stored,
      await Promise.all(waiting.map(async (turn) => ({ ...turn, input: await unsealInput(turn.input, sealer) }))),
    );
  }

  #newRow(): NewSession {
    const { claim, createdAt } = this.#parts;
    const { config } = this.#parts.agent;
    const { agent, cwd, threadId, owner, org, metadata } = config.options;
    const { kind } = config.adapter;
    const { options, source } = this.#plan;
    const nativeId = source?.fork ? undefined : source?.conversation.nativeId;
    return { id: claim.sessionId, agent, kind, cwd, nativeId, threadId, owner, org, metadata, options, createdAt };
  }

  #explain({ phase, failure }: StartupOutput, loss: ReinsError | undefined): ReinsError {
    const { config, launchError } = this.#parts.agent;
    const { timeouts } = config.settings;
    if (failure === 'error') return (launchError ?? this.#claimError) as ReinsError;
    if (failure === 'aborted')
      return loss?.with({ uncertain: false }) ?? new ReinsError('cancelled', 'The start was given up.');
    if (phase === 'preparing') return new ReinsError('timeout', 'The worktree was not made in time (timeouts.setup).');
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
