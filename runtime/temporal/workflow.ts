// For users' own workflows. It runs in Temporal's sandbox, so it imports nothing of Node's or of the runtime's.
import { ActivityCancellationType, ApplicationFailure, proxyActivities, uuid4 } from '@temporalio/workflow';
import {
  type Activities,
  DEFAULT_TASK_QUEUE,
  FAILURE_TYPE,
  faultOfStart,
  faultOfTurn,
  HEARTBEAT_TIMEOUT_MS,
  type StartOptions,
  UNBOUNDED,
  type WorkflowOutcome,
  type WorkflowTurnOptions,
} from './protocol.js';

export type { StartOptions, WorkflowOutcome, WorkflowTurnOptions };

/** What a workflow can ask of the workers. A refusal is an application failure of type `ReinsError`. */
export interface WorkflowAgents {
  /** Starts a session on a worker, and gives its id. */
  startSession(options: StartOptions): Promise<string>;
  /** Queues a turn, and gives its outcome. The prompt is sent at most once. Cancelling the scope cancels the turn. */
  runTurn<Output = unknown>(
    sessionId: string,
    prompt: string,
    options?: WorkflowTurnOptions,
  ): Promise<WorkflowOutcome<Output>>;
  /** As `Session.close`. */
  closeSession(sessionId: string, options?: { force?: boolean }): Promise<void>;
}

/** Reaches the Reins workers of a task queue, which is not the workflow's own. */
export function proxyAgents({ taskQueue = DEFAULT_TASK_QUEUE }: { taskQueue?: string } = {}): WorkflowAgents {
  // These only call the session's owner, under ids that are fixed here, so a second attempt finds the first one's work.
  const activities = proxyActivities<Activities>({
    taskQueue,
    startToCloseTimeout: UNBOUNDED,
    heartbeatTimeout: HEARTBEAT_TIMEOUT_MS,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: { maximumInterval: '10 seconds' },
  });
  return {
    async startSession(options) {
      refuse(faultOfStart(options));
      const id = options.id ?? uuid4();
      await activities.reinsStartSession({ ...options, id });
      return id;
    },
    async runTurn<Output>(sessionId: string, prompt: string, options: WorkflowTurnOptions = {}) {
      refuse(faultOfTurn(prompt, options));
      const outcome = await activities.reinsRunTurn(sessionId, prompt, { ...options, id: options.id ?? uuid4() });
      return outcome as WorkflowOutcome<Output>;
    },
    closeSession: (sessionId, options = {}) => activities.reinsCloseSession(sessionId, options),
  };
}

/** The check comes before the activity is scheduled, since that records its arguments. */
function refuse(message: string | undefined): void {
  if (message === undefined) return;
  const info = { code: 'invalid_options', message, retryable: false, uncertain: false };
  throw ApplicationFailure.nonRetryable(message, FAILURE_TYPE, info);
}
