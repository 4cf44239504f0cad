import { Poller } from '../core/async/poller.js';
import type { ReinsEvent, Runtime, SessionInfo } from '../index.js';
import { describeError } from './errors.js';
import type { ScopedSessions } from './scoped-sessions.js';

/** A session that `continueWaiting` has reopened, or with `error` could not. */
export interface ContinuedSession {
  id: string;
  error?: string;
}

/** Gives the sessions as their owner sees them. */
type SessionsOf = (owner: string | undefined) => ScopedSessions;

/** What came of a look at a session. It is `left` if its turn is not for this server. */
type Look = 'left' | 'opened' | { message: string; retryable: boolean };

/** Well within the 15 s in which a turn goes on after its limit has lifted. */
const LOOK_EVERY_MS = 5_000;

/** See `Handler.continueWaiting`. */
export async function continueWaiting(runtime: Runtime, sessionsOf: SessionsOf): Promise<ContinuedSession[]> {
  const continued: ContinuedSession[] = [];
  for (const info of await leftWaiting(runtime)) {
    const look = await takeUp(runtime, sessionsOf, info, ({ awaited }) => !awaited);
    if (look !== 'left') continued.push(look === 'opened' ? { id: info.id } : { id: info.id, error: look.message });
  }
  return continued;
}

/**
 * Takes up the waiting turns that clients have sent, until the runtime closes. One look at the start would not do: another
 * server may stop at any time, and on PostgreSQL a dead one holds its sessions until its lease is over.
 */
export function continueDetached(runtime: Runtime, sessionsOf: SessionsOf): void {
  /** By wait, so that one which is not for this server is read once, and a failure is reported once. */
  let looks = new Map<string, Look>();
  const lookAtAll = async (): Promise<void> => {
    const next = new Map<string, Look>();
    for (const info of await leftWaiting(runtime)) {
      const wait = JSON.stringify([info.id, info.turnId]);
      const last = looks.get(wait);
      const isFinal = last === 'left' || (typeof last === 'object' && !last.retryable);
      const look = isFinal ? last : await takeUp(runtime, sessionsOf, info, ({ detached }) => detached === true);
      if (typeof look === 'object' && typeof last !== 'object') {
        const message = `Session "${info.id}" waits for a usage limit, and could not be reopened: ${look.message}`;
        process.emitWarning(message, { code: 'REINS_HTTP' });
      }
      next.set(wait, look);
    }
    looks = next;
  };
  const poller = new Poller(lookAtAll, { everyMs: LOOK_EVERY_MS, keepsAlive: false });
  poller.isRunning = true;
  runtime.observe().subscribe({
    complete: () => {
      poller.isRunning = false;
    },
  });
}

async function leftWaiting(runtime: Runtime): Promise<SessionInfo[]> {
  return (await runtime.listSessions({ postponed: true })).filter(({ live }) => !live);
}

async function takeUp(
  runtime: Runtime,
  sessionsOf: SessionsOf,
  { id, owner, turnId = '' }: SessionInfo,
  isWanted: (input: ReinsEvent<'turn.queued'>['data']) => boolean,
): Promise<Look> {
  try {
    for await (const event of (await (await runtime.viewSession(id)).turn(turnId)).events()) {
      if (event.type !== 'turn.queued' || !isWanted(event.data)) break;
      await sessionsOf(owner).open(id);
      return 'opened';
    }
    return 'left';
  } catch (error) {
    const { status, body } = describeError(error);
    // One outside the roots is absent.
    return status === 404 ? 'left' : body.error;
  }
}
