import type {
  Request,
  Runtime,
  SessionInfo,
  WorkflowInfo,
  WorkflowSnapshot,
  WorkflowStep,
  WorkflowView,
} from '../../index.js';

/** All that `reins workflows show` tells of a workflow. */
export interface WorkflowReport extends WorkflowInfo, Omit<WorkflowSnapshot, 'value'> {
  steps: WorkflowStep[];
  /** Those of its steps, oldest first, without any that has been deleted or has not started. */
  sessions: SessionInfo[];
  requests: Request[];
}

/** Reads a workflow's report. */
export async function readWorkflow(runtime: Runtime, workflow: WorkflowView): Promise<WorkflowReport> {
  const info = await workflow.info();
  const { value: state, ...data } = await workflow.snapshot();
  const steps = await workflow.steps();
  const sessions: SessionInfo[] = [];
  for (const id of new Set(steps.map(({ sessionId }) => sessionId)))
    sessions.push(...(await runtime.listSessions({ id })));
  return { ...info, state, ...data, steps, sessions, requests: await requestsOf(runtime, steps) };
}

/** The requests that wait in the sessions of some steps. */
export async function requestsOf(runtime: Runtime, steps: WorkflowStep[]): Promise<Request[]> {
  const ids = new Set(steps.map(({ sessionId }) => sessionId));
  return (await runtime.listRequests()).filter(({ sessionId }) => ids.has(sessionId));
}
