import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { ReinsError } from '../../../machines/contract/index.js';
import type { WorkflowInfo, WorkflowMessage, WorkflowStep, WorkflowStore } from '../../../store/workflow-store.js';
import { onAbort } from '../../core/async/on-abort.js';
import { Poller } from '../../core/async/poller.js';
import { SharedWaits } from '../../core/async/shared-waits.js';
import { type LiveSessions, runtimeClosed } from '../../core/session/live-sessions.js';
import { cancelRun } from '../run/cancel-run.js';
import { claimLost, WorkflowClaim } from './workflow-claim.js';

/** The workflows that one runtime holds, and the messages that reach them through the store. */
export class HeldWorkflows {
  readonly sessions: LiveSessions;
  readonly #claims = new Map<string, WorkflowClaim>();
  readonly #poller: Poller;
  readonly #watches: SharedWaits<Map<string, WorkflowInfo>>;

  constructor(sessions: LiveSessions) {
    const { store } = sessions.services;
    this.sessions = sessions;
    this.#poller = new Poller(() => this.#poll(), { on: { store, topic: 'workflowMessage' } });
    this.#watches = new SharedWaits({
      store,
      topic: 'workflow',
      read: async (ids) => new Map((await this.store.listed(ids)).map((info) => [info.id, info])),
    });
  }

  get store(): WorkflowStore {
    const { workflows } = this.sessions.services.store;
    if (!workflows) throw new ReinsError('unsupported', 'With "store: false" no workflow can be kept. Use a store.');
    return workflows;
  }

  /** Takes an id. An owner in this runtime that has been told to stop is waited for. */
  async claim(id: string): Promise<WorkflowClaim> {
    const { services, closing } = this.sessions;
    const { store, supervisor, clock, sealer, inspection } = services;
    const earlier = this.#claims.get(id);
    if (earlier?.signal.aborted) await earlier.released;
    const token = { id, token: randomUUID() };
    const { pid, hostname } = supervisor.traces;
    const term = store.lease?.term();
    const record = await this.store.claim(token, { pid, hostname });
    // A signal takes over a kilobyte, for each workflow that waits.
    const lapse = term && new AbortController();
    const stopListening = onAbort(term?.signal, () => lapse?.abort(claimLost(id)));
    if (term?.isOver()) lapse?.abort(claimLost(id));
    const claim = new WorkflowClaim(token, record, {
      ...{ clock, sealer, inspection, store, workflows: this.store, endings: [closing, lapse?.signal] },
      sweep: (id, kept) => this.sweep(id, kept),
      // No notice tells of the messages that were there before.
      deliver: () => void (store.notices && this.deliver()),
    });
    this.#claims.set(id, claim);
    this.#poller.isRunning = true;
    void claim.released.then(() => {
      stopListening();
      if (this.#claims.get(id) === claim) this.#claims.delete(id);
      this.#poller.isRunning = this.#claims.size > 0;
    });
    return claim;
  }

  /** Has the workflows of this runtime take their messages now. */
  deliver(): Promise<void> {
    return this.#poller.now();
  }

  /** Resolves once a workflow, whoever runs it, differs from what was seen of it, with nothing if it has been deleted. */
  async changed(seen: WorkflowInfo, signal: AbortSignal): Promise<WorkflowInfo | undefined> {
    const { id } = seen;
    return (await this.#watches.until(id, (found) => !isDeepStrictEqual(found.get(id), seen), [signal])).get(id);
  }

  /** See `WorkflowClaim.sweep`. */
  async sweep(id: string, kept: WorkflowStep[]): Promise<void> {
    const nameOf = ({ sessionId, turnId }: WorkflowStep): string => `${sessionId}\n${turnId}`;
    const spared = new Set(kept.map(nameOf));
    for (const step of await this.store.steps(id, true)) {
      if (!spared.has(nameOf(step))) await cancelRun(this.sessions, step);
    }
  }

  /** Resolves once every owner has made its last commit. */
  async released(): Promise<void> {
    await Promise.all([...this.#claims.values()].map(({ released }) => released));
  }

  /** So that an owner that never lets go, or a watch, does not keep the program alive. */
  stopPolling(): void {
    this.#watches.fail(runtimeClosed());
    this.#poller.isRunning = false;
  }

  async #poll(): Promise<void> {
    // A claim that is made during the read may follow one that has taken its messages.
    const claims = [...this.#claims.values()];
    const byWorkflow = new Map<string, WorkflowMessage[]>();
    for (const message of await this.store.messages()) {
      const own = byWorkflow.get(message.workflowId) ?? [];
      byWorkflow.set(message.workflowId, own);
      own.push(message);
    }
    for (const claim of claims) {
      const own = byWorkflow.get(claim.id);
      if (own) claim.receive(own);
    }
  }
}
