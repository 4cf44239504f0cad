import type { InspectionEvent } from 'xstate';
import { type Clock, ReinsError } from '../../../machines/contract/index.js';
import type {
  PlacedStep,
  WorkflowMessage,
  WorkflowRecord,
  WorkflowState,
  WorkflowStatus,
  WorkflowStep,
  WorkflowStore,
  WorkflowToken,
} from '../../../store/workflow-store.js';
import { deferred } from '../../core/async/deferred.js';
import { abortingWith } from '../../core/async/on-abort.js';
import type { Services } from '../../core/session/services.js';
import { type Arrival, arrivalsOf } from './arrivals.js';

/** A workflow as its owner commits it, and as its next owner finds it. */
export interface WorkflowCommit {
  machine: string;
  status: WorkflowStatus;
  owner?: string | undefined;
  /** JSON. */
  snapshot: unknown;
  /** The JSON text of its machine's chart. */
  chart: string;
  /** JSON, which is stored only sealed. */
  secrets?: unknown;
}

/** What a claim needs of its runtime. */
export interface ClaimParts extends Pick<Services, 'clock' | 'sealer' | 'inspection' | 'store'> {
  workflows: WorkflowStore;
  /** Each aborts, with its error, when the runtime can hold the workflow no longer. */
  endings: (AbortSignal | undefined)[];
  sweep(id: string, kept: WorkflowStep[]): Promise<void>;
  /** Called when the owner begins to listen for events. */
  deliver(): void;
}

/** One period of ownership of a workflow's id. `startWorkflow` is built on it. */
export class WorkflowClaim {
  readonly id: string;
  /** How many workflows of this id have been deleted. The ids of its steps must differ from theirs. */
  readonly generation: number;
  readonly #token: WorkflowToken;
  readonly #parts: ClaimParts;
  readonly #abort: AbortController;
  readonly #released = deferred();
  #saved: WorkflowRecord['saved'];
  /** The JSON of the secrets that `#saved` has sealed. */
  #secrets?: string;
  /** Whether a commit since `#saved` has failed, which may still have been stored. */
  #isInDoubt = false;
  #onEvent?: (event: { type: string }) => void;
  /** The messages that have been delivered. Each is true once a commit has deleted it. */
  readonly #taken = new Map<number, boolean>();

  constructor(token: WorkflowToken, { generation, saved }: WorkflowRecord, parts: ClaimParts) {
    this.id = token.id;
    this.generation = generation;
    this.#token = token;
    this.#saved = saved;
    this.#parts = parts;
    this.#abort = abortingWith(...parts.endings);
  }

  /** Aborts when the owner must stop, with `runtime_closed`, `cancelled`, or `workflow_owned` for a claim that is lost. */
  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** The runtime's clock. */
  get clock(): Required<Clock> {
    return this.#parts.clock;
  }

  /** The runtime's inspector, behind its filter. */
  get inspect(): ((event: InspectionEvent) => void) | undefined {
    return this.#parts.inspection?.inspectUser;
  }

  /** Resolves when `release` has finished. */
  get released(): Promise<void> {
    return this.#released.promise;
  }

  /** The latest commit, if there has been one. */
  async read(): Promise<WorkflowCommit | undefined> {
    if (!this.#saved) return undefined;
    const { sealed, snapshot, ...rest } = this.#saved;
    const secrets = sealed === null ? undefined : await this.#parts.sealer.unseal(this.#subject, sealed, this.id);
    this.#secrets = JSON.stringify(secrets);
    return { ...rest, snapshot: JSON.parse(snapshot), secrets };
  }

  /** Takes the events that others send. One counts as delivered with the next commit, and otherwise goes to the next owner. */
  listen(onEvent: ((event: { type: string }) => void) | undefined): void {
    this.#onEvent = onEvent;
    if (onEvent) this.#parts.deliver();
  }

  /** What has happened to a step, for an owner that was not there. */
  arrivalsOf(step: WorkflowStep): Promise<Arrival[]> {
    return arrivalsOf(this.#parts.store, step);
  }

  /** The messages that wait, oldest first. */
  async messages(): Promise<WorkflowMessage[]> {
    return (await this.#parts.workflows.messages()).filter(({ workflowId }) => workflowId === this.id);
  }

  /** Gives `onEvent` the event of a message, unless that has been delivered or the owner must stop. */
  take({ key, event }: WorkflowMessage, onEvent: (event: { type: string }) => void): void {
    if (!event) this.#abort.abort(workflowCancelled(this.id));
    else if (!this.signal.aborted && !this.#taken.has(key)) {
      this.#taken.set(key, false);
      onEvent(event);
    }
  }

  /** Commits, unless nothing has changed. `steps` are those begun since the last commit. Calls must not overlap. */
  async save({ secrets, ...commit }: WorkflowCommit, state: WorkflowState, steps: PlacedStep[]): Promise<void> {
    const [snapshot, secretText] = [JSON.stringify(commit.snapshot), JSON.stringify(secrets)];
    const taken = [...this.#taken].flatMap(([key, isDeleted]) => (isDeleted ? [] : key));
    const isSame = !this.#isInDoubt && snapshot === this.#saved?.snapshot && secretText === this.#secrets;
    const chart = this.#isInDoubt || commit.chart !== this.#saved?.chart ? commit.chart : undefined;
    if (isSame && chart === undefined && taken.length === 0 && steps.length === 0) return;
    const { workflows, sealer, clock } = this.#parts;
    let sealed = this.#saved?.sealed ?? null;
    if (secretText !== this.#secrets) sealed = secrets === undefined ? null : await sealer.seal(this.#subject, secrets);
    const saved = { ...commit, snapshot, sealed };
    this.#isInDoubt = true;
    const result = await workflows.save(this.#token, { ...saved, chart, state, steps, taken, at: clock.now() });
    if (result !== 'saved') throw result === 'stale' ? claimLost(this.id) : workflowCancelled(this.id);
    this.#isInDoubt = false;
    this.#saved = saved;
    this.#secrets = secretText;
    for (const key of taken) this.#taken.set(key, true);
  }

  /** Cancels what is left of every step that is not `kept`, as after a crash between a commit and its effects. */
  sweep(kept: WorkflowStep[]): Promise<void> {
    return this.#parts.sweep(this.id, kept);
  }

  /** Says that `release` is coming, so that the next claim in this runtime waits for it and is not refused. */
  stop(): void {
    this.#abort.abort(claimLost(this.id));
  }

  /** Ends the claim. It never rejects: one that the store cannot be told of ends with this runtime. */
  async release(): Promise<void> {
    this.stop();
    await this.#parts.workflows.release(this.#token).catch(() => {});
    this.#released.resolve();
  }

  /** Takes its messages from one read of the store. A read that began before a commit still has those that it deleted. */
  receive(messages: WorkflowMessage[]): void {
    const listed = new Set(messages.map(({ key }) => key));
    for (const [key, isDeleted] of this.#taken) if (isDeleted && !listed.has(key)) this.#taken.delete(key);
    for (const message of messages) {
      if (this.#onEvent || !message.event) this.take(message, (event) => this.#onEvent?.(event));
    }
  }

  get #subject(): string {
    return `workflow:${this.id}`;
  }
}

/** The error of a workflow that has been cancelled for good. */
export function workflowCancelled(id: string): ReinsError {
  return new ReinsError('cancelled', `Workflow "${id}" has been cancelled.`);
}

/** The error of an owner whose claim has lapsed or been taken. */
export function claimLost(id: string): ReinsError {
  const message = `This runtime has lost workflow "${id}". It stands at its last commit, and startWorkflow() carries it on.`;
  return new ReinsError('workflow_owned', message, { retryable: true });
}
