import { randomUUID } from 'node:crypto';
import type { AgentTurn } from '../../machines/adapter.js';
import type { SessionDriver } from '../session/session-driver.js';
import type { Reports } from './turn-driver.js';

/**
 * Work that an agent began by itself. It becomes a turn as soon as the session is idle. Until then its events belong
 * to no turn and its requests are raised on the turn in progress, whose answer it can never be.
 */
export function agentTurn(session: SessionDriver): AgentTurn {
  let own: Reports | undefined;
  let ended = false;
  const bound = (): Reports | undefined => {
    if (!own && !ended && session.queue.isFree) {
      const { driver } = session.queue.add(randomUUID(), { prompt: '', origin: 'agent' });
      session.sleep.seat.tryTurn(true);
      driver.entry.mark();
      own = driver.reports();
    }
    return own;
  };
  bound();
  return {
    prompt: '',
    parts: [],
    permissions: session.config.settings.permissions,
    emit: (event) => (bound() ?? session.agent).emit(event),
    ask(ask, reply) {
      const reports = bound() ?? session.turn?.reports();
      if (reports) return reports.ask(ask, reply);
      session.agent.use(() => reply({ type: 'cancel' })).catch(() => {});
      return () => {};
    },
    end(result) {
      ended = true;
      own?.end(result);
    },
  };
}
