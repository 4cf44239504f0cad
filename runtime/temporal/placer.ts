import { type Client, WithStartWorkflowOperation } from '@temporalio/client';
import type { Placing } from './attending.js';
import { fromFailure } from './failures.js';
import type { TemporalSettings } from './options.js';
import { MESSAGES, type Placement, SESSION_WORKFLOW } from './protocol.js';

/** How long Temporal gets to take a message. */
const SIGNAL_MS = 5000;
/** How long a worker gets to take up a placement. The start itself may then wait in that worker's line. */
const ACCEPT_MS = 30_000;
/** Each of a frozen worker's three polls may swallow a workflow's task for this long, and all must fit in `ACCEPT_MS`. */
const TASK_MS = 5000;

/** Talks to the workflows of sessions. */
export class Placer implements Placing {
  readonly #client: Client;
  readonly #settings: TemporalSettings;

  constructor(client: Client, settings: TemporalSettings) {
    this.#client = client;
    this.#settings = settings;
  }

  /** Resolves once a worker holds the session. */
  async place(sessionId: string, placement: Placement = {}): Promise<void> {
    const startWorkflowOperation = new WithStartWorkflowOperation(SESSION_WORKFLOW, {
      ...this.#workflow(sessionId),
      workflowIdConflictPolicy: 'USE_EXISTING',
    });
    const options = { args: [placement] as [Placement], waitForStage: 'ACCEPTED', startWorkflowOperation } as const;
    await this.#within(ACCEPT_MS, ({ workflow }) => workflow.startUpdateWithStart(MESSAGES.place, options))
      .catch(async (error: unknown) => {
        if (placement.start) await this.#withdraw(sessionId);
        throw error;
      })
      .then((update) => update.result())
      .catch((error: unknown) => Promise.reject(fromFailure(error, this.#settings)));
  }

  /** Has the workflow see a stored turn through, even if nobody waits for it. */
  attend(sessionId: string, turnId: string): Promise<void> {
    return this.#signal(sessionId, MESSAGES.turn, turnId);
  }

  /** Lets the workflow end. */
  closed(sessionId: string): Promise<void> {
    return this.#signal(sessionId, MESSAGES.closed);
  }

  /** What is signalled has happened, so a failure is not the call's. */
  async #signal(sessionId: string, signal: string, ...signalArgs: string[]): Promise<void> {
    const options = { ...this.#workflow(sessionId), signal, signalArgs };
    await this.#within(SIGNAL_MS, ({ workflow }) => workflow.signalWithStart(SESSION_WORKFLOW, options)).catch(
      (error) => {
        const { message } = fromFailure(error, this.#settings);
        process.emitWarning(`The workflow of session "${sessionId}" missed a signal. ${message}`, {
          code: 'REINS_TEMPORAL',
        });
      },
    );
  }

  /** Temporal keeps an update that nobody took, and a worker that came later would start an agent for no caller. */
  async #withdraw(sessionId: string): Promise<void> {
    const handle = this.#client.workflow.getHandle(this.#workflow(sessionId).workflowId);
    await this.#within(SIGNAL_MS, () => handle.terminate('No worker took the session.')).catch(() => {});
  }

  #within<Result>(ms: number, call: (client: Client) => Promise<Result>): Promise<Result> {
    return this.#client.withDeadline(Date.now() + ms, () => call(this.#client));
  }

  #workflow(sessionId: string): { workflowId: string; taskQueue: string; args: [string]; workflowTaskTimeout: number } {
    const { taskQueue } = this.#settings;
    return { workflowId: `${taskQueue}/${sessionId}`, taskQueue, args: [sessionId], workflowTaskTimeout: TASK_MS };
  }
}
