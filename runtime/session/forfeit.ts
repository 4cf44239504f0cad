import { ReinsError } from '../../machines/errors.js';
import type { SessionDriver } from './session-driver.js';

/**
 * Gives up a session whose lease is over: its agent is killed, and nothing more is written. Those who read it here are
 * told what its next owner will record: the turn is interrupted, its requests are parked, and queued turns wait.
 */
export function forfeit(session: SessionDriver): void {
  const { id, agent, journal, queue } = session;
  const error = new ReinsError(
    'interrupted',
    `This host could not renew its lease on session "${id}" in time, so it stopped the agent. ` +
      'Check the workspace, then continue with openSession().',
  );
  agent.kill();
  session.noteLoss(error);
  queue.outlivesSession = true;
  session.tell({ type: 'close', force: true });
  // Nobody may act on a success that the next owner might not find.
  const interrupted = { status: 'interrupted', error: error.with({ uncertain: true }).toJSON() } as const;
  journal.amend((event) =>
    event.type === 'turn.completed'
      ? { ...event, type: 'turn.interrupted', data: { ...event.data, ...interrupted } }
      : event,
  );
  journal.close();
}
