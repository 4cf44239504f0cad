// The workflow of one session. It knows ids only: which worker holds the session, and which turns are unfinished.
import {
  allHandlersFinished,
  condition,
  continueAsNew,
  defineSignal,
  defineUpdate,
  isCancellation,
  proxyActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { type Activities, HEARTBEAT_TIMEOUT_MS, MESSAGES, type Placement, UNBOUNDED } from './protocol.js';

/** What one run hands to the next. */
interface Memory {
  /** The task queue of the worker that took the session last. The store's claim is the truth, and this a hint. */
  worker: string | null;
  turns: string[];
}

const beating = { startToCloseTimeout: UNBOUNDED, heartbeatTimeout: HEARTBEAT_TIMEOUT_MS } as const;

/** A caller waits for this, so it gives up. */
const forCaller = proxyActivities<Activities>({
  ...beating,
  scheduleToStartTimeout: '1 minute',
  retry: { maximumAttempts: 10, initialInterval: 200, maximumInterval: '2 seconds' },
});

/** Queued turns wait as long as it takes for a lease to lapse and for a worker to come. */
const forQueue = proxyActivities<Activities>({ ...beating, retry: { maximumInterval: '5 seconds' } });

const on = (taskQueue: string): Activities =>
  proxyActivities<Activities>({
    ...beating,
    taskQueue,
    scheduleToStartTimeout: HEARTBEAT_TIMEOUT_MS,
    retry: { maximumAttempts: 1 },
  });

/** Keeps a session on a worker while it has turns. It ends with the session, or after a quiet day, and the next call starts it again. */
export async function reinsSession(sessionId: string, memory: Memory = { worker: null, turns: [] }): Promise<void> {
  const { turns } = memory;
  let wanted = true;

  setHandler(defineUpdate<void, [Placement]>(MESSAGES.place), async (placement) => {
    try {
      const worker = await forCaller.reinsPlace(sessionId, placement);
      memory.worker = worker ?? memory.worker;
      wanted = true;
    } catch (error) {
      wanted = memory.worker !== null;
      throw error;
    }
  });
  setHandler(defineSignal<[string]>(MESSAGES.turn), (turnId) => {
    wanted = true;
    if (!turns.includes(turnId)) turns.push(turnId);
  });
  setHandler(defineSignal(MESSAGES.closed), () => {
    wanted = false;
    memory.worker = null;
  });

  const mayEnd = (): boolean => allHandlersFinished() && (!wanted || workflowInfo().continueAsNewSuggested);
  for (;;) {
    const ready = (): boolean => turns.length > 0 || mayEnd();
    if (!ready() && !(await condition(ready, '1 day'))) wanted = false;
    if (mayEnd() && !wanted && turns.length === 0) return;
    if (mayEnd() && workflowInfo().continueAsNewSuggested) await continueAsNew<typeof reinsSession>(sessionId, memory);
    if (turns.length > 0) await attend(sessionId, memory);
  }
}

/** Sees the first turn to its end, or loses its worker. The store ends a turn that was sent, and keeps one that was not. */
async function attend(sessionId: string, memory: Memory): Promise<void> {
  const { turns } = memory;
  if (!memory.worker) {
    const known = turns.length;
    const worker = await forQueue.reinsPlace(sessionId, { reason: 'queued' }).catch(unlessCancelled);
    // Nothing is left to run, or the session cannot be opened, which those who wait for it are told when they try.
    if (!worker) return void turns.splice(0, known);
    memory.worker = worker;
  }
  const { worker } = memory;
  const ended = await on(worker)
    .reinsTurn(sessionId, turns[0] as string)
    .catch(unlessCancelled);
  if (ended) turns.shift();
  if ((!ended || ended.draining) && memory.worker === worker) memory.worker = null;
}

function unlessCancelled(error: unknown): undefined {
  if (isCancellation(error)) throw error;
}
