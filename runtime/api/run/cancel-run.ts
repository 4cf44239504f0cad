import { ASK_KIND, type ReinsError } from '../../../machines/contract/index.js';
import type { WorkflowStep } from '../../../store/workflow-store.js';
import { liveSource } from '../../core/events/live-source.js';
import { StoredSource } from '../../core/events/stored-source.js';
import { respond } from '../../core/requests/respond.js';
import type { LiveSessions } from '../../core/session/live-sessions.js';
import { interruptedWorkOf } from './interrupted-work.js';
import { unlessSettled } from './parked-request.js';

/** Ends the work that a turn or an ask began, wherever it stands now, and takes its requests out of the inbox. */
export async function cancelRun(sessions: LiveSessions, { sessionId, turnId }: WorkflowStep): Promise<void> {
  const { store, asks } = sessions.services;
  const stored = await sessions.stored(sessionId);
  if (stored?.info.kind === ASK_KIND) return void (await asks.settle(sessionId));
  const first = await store.turn(sessionId, turnId);
  if (!stored || !first) return;
  const work = await interruptedWorkOf(store, sessionId, first).catch((error: ReinsError) => {
    if (error.code !== 'cancelled') throw error;
  });
  if (!work) return;
  const driver = sessions.find(sessionId);
  const source = driver ? liveSource(driver) : new StoredSource(sessions.services, stored);
  if (!work.turn.end) await (await source.findTurn(work.turn.id))?.cancel();
  if (typeof work.needs !== 'object') return;
  for (const { id } of await store.requests({ sessionId, status: 'parked' }))
    await respond(sessions, id, { type: 'cancel' }).catch(unlessSettled);
}
