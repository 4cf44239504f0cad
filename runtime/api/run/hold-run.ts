import { ReinsError } from '../../../machines/contract/index.js';
import { sessionOwned } from '../../../store/errors.js';
import type { PlacedRun } from '../../core/options/run-opening.js';
import type { PreparedTurn } from '../../core/options/turn-options.js';
import type { LiveSessions } from '../../core/session/live-sessions.js';
import type { SessionDriver } from '../../core/session/session-driver.js';
import { sessionClosed, sessionRetired } from '../../core/turns/turn-error.js';
import { sendTurn } from '../send-turn.js';
import { Session } from '../session.js';
import { openRun } from './open-run.js';

/** The key of the run that each session was opened for. */
const keys = new WeakMap<SessionDriver, string>();

/** Starts or opens the session of a dispatcher's `run`. It closes by itself after its turn, or if none comes in time. */
export async function holdRun(sessions: LiveSessions, run: PlacedRun): Promise<void> {
  const { id } = run.options;
  await sessions.whenStarted(id);
  const stored = await sessions.stored(id);
  if (stored?.info.state === 'retired') throw sessionRetired(id, undefined);
  const driver = await openRun(sessions, run, stored, true).catch((error: unknown) => {
    throw !stored && error instanceof ReinsError && error.code === 'conflict' ? sessionOwned(id) : error;
  });
  keys.set(driver, run.key);
  if (driver.queue.first) driver.tell({ type: 'proceed' });
}

/**
 * Takes the prompt of a dispatcher's `run`. A session that is idle under other options is closed instead, so that the
 * dispatcher has it opened with its own.
 */
export async function takeRunTurn(
  sessions: LiveSessions,
  driver: SessionDriver,
  key: string,
  prepared: PreparedTurn,
): Promise<unknown> {
  if (keys.get(driver) === key) {
    return sendTurn(driver, Promise.resolve(prepared)).finally(() => driver.tell({ type: 'proceed' }));
  }
  if (driver.actor.getSnapshot().context.borrowed) throw sessionOwned(driver.id);
  await new Session(driver, sessions).close();
  throw sessionClosed(driver.id);
}
