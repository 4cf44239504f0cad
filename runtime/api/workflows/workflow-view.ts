import { z } from 'zod';
import type { ReinsError } from '../../../machines/contract/index.js';
import type { ChartData } from '../../../machines/graph/chart-data.js';
import { noSuchWorkflow } from '../../../store/errors.js';
import { CURSOR } from '../../../store/sql/cursor.js';
import type { PlacedStep, WorkflowFilter, WorkflowInfo, WorkflowState } from '../../../store/workflow-store.js';
import { type RetryPolicy, retry } from '../../core/async/retry.js';
import { iterate } from '../../core/events/streams.js';
import { defined, identifier, parse } from '../../core/options/parse.js';
import type { HeldWorkflows } from './held-workflows.js';

/** The owner of a workflow may not have heard of its end yet. The last try comes after 10 s. */
const WHILE_OWNED: RetryPolicy = {
  retries: 40,
  pauseMs: () => 250,
  isContended: (error) => (error as ReinsError).code === 'workflow_owned',
};

/** The latest commit of a workflow's machine, as JSON. */
export interface WorkflowSnapshot {
  value: WorkflowState;
  context: unknown;
  /** Set once it has completed. */
  output?: unknown;
  /** Set once it has failed. */
  error?: { message: string; code?: string };
  /** The delayed events that the machine waits for. `dueAt` is in milliseconds since the epoch. */
  timers: { event: { type: string }; dueAt: number }[];
}

const workflowFilter = z
  .strictObject({
    id: identifier,
    idPrefix: identifier,
    machine: z.string(),
    status: z.enum(['active', 'completed', 'failed', 'cancelled']),
    owner: identifier,
    needsInput: z.boolean(),
    sessionId: identifier,
    limit: z.int().min(1),
    after: z.string().regex(CURSOR, 'expected the "cursor" of a listed workflow'),
  })
  .partial();

const outsideEvent = z
  .object({
    type: identifier.regex(
      /^(?!\*$|xstate\.|agent\.|reins\.)/,
      'expected an event of yours, not one that an actor reports',
    ),
  })
  .catchall(z.json().optional());

/** The workflows that match a filter, most recently updated first. */
export function listWorkflows({ store }: HeldWorkflows, filter: WorkflowFilter): Promise<WorkflowInfo[]> {
  return store.list(defined(parse(workflowFilter, filter, 'workflow filter')));
}

/** A stored workflow, whichever process runs it, or none. It needs none of the workflow's code. */
export class WorkflowView {
  /** The workflow's id. */
  readonly id: string;
  readonly #workflows: () => HeldWorkflows;

  constructor(id: string, workflows: () => HeldWorkflows) {
    this.id = id;
    this.#workflows = workflows;
  }

  /** Where it stands now. */
  async info(): Promise<WorkflowInfo> {
    const [info] = await this.#workflows().store.list({ id: this.id });
    if (!info) throw noSuchWorkflow(this.id);
    return info;
  }

  /** Its machine's state and context at the latest commit. */
  async snapshot(): Promise<WorkflowSnapshot> {
    const { value, context, output, error, timers } = JSON.parse(await this.#workflows().store.snapshot(this.id));
    const { status } = await this.info();
    // A cancel leaves the last commit as it was.
    const waiting: WorkflowSnapshot['timers'] = status === 'active' ? timers : [];
    const due = waiting.map(({ event, dueAt }) => ({ event, dueAt }));
    return defined({ value, context, output, error: error === undefined ? error : errorOf(error), timers: due });
  }

  /** The states and transitions of its machine, as that was at the latest commit. */
  async chart(): Promise<ChartData> {
    return JSON.parse(await this.#workflows().store.chart(this.id));
  }

  /**
   * Lists the turns and asks that it has begun, oldest first, each with the id of the state that began it.
   * {@link Runtime.viewSession} reads each.
   */
  async steps(): Promise<PlacedStep[]> {
    return this.#workflows().store.steps(this.id);
  }

  /** Where it stands now, and again after each change, until it has ended. Changes that come close together show as one. */
  watch(): AsyncIterableIterator<WorkflowInfo> {
    return iterate((signal) => this.#changes(signal));
  }

  /**
   * Stores an event for the machine, which gets it exactly once: within 200 ms if it is running, or else when it is
   * carried on. Fails with `workflow_ended`.
   */
  async send(event: { type: string; [field: string]: unknown }): Promise<void> {
    const workflows = this.#workflows();
    const json = JSON.stringify(parse(outsideEvent, event, 'event'));
    await workflows.store.post(this.id, json, workflows.sessions.services.clock.now());
    await workflows.deliver();
  }

  /**
   * Ends it for good, cancels its turns and withdraws its requests. Its actor fails with `cancelled`. Gives `false` if
   * it had already ended.
   */
  async cancel(): Promise<boolean> {
    const workflows = this.#workflows();
    const wasActive = await workflows.store.cancel(this.id, workflows.sessions.services.clock.now());
    await workflows.deliver();
    await workflows.sweep(this.id, []);
    return wasActive;
  }

  /**
   * Deletes a workflow that has ended, so that its id can start afresh. It waits up to 10 s for the owner to let go,
   * and fails with `conflict` if the workflow is active. Its sessions stay. Nothing else deletes a workflow.
   */
  async delete(): Promise<void> {
    await retry(() => this.#workflows().store.remove(this.id), WHILE_OWNED);
  }

  async *#changes(signal: AbortSignal): AsyncGenerator<WorkflowInfo[]> {
    try {
      for (
        let info: WorkflowInfo | undefined = await this.info();
        info;
        info = await this.#workflows().changed(info, signal)
      ) {
        // The reader may change what it is given.
        yield [structuredClone(info)];
        if (info.status !== 'active') return;
      }
      throw noSuchWorkflow(this.id);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }
}

/** A machine can throw any value. */
function errorOf(thrown: unknown): WorkflowSnapshot['error'] {
  const { message = thrown, code } = Object(thrown);
  return defined({
    message: typeof message === 'string' ? message : JSON.stringify(thrown),
    code: typeof code === 'string' ? code : undefined,
  });
}
