import type { Runtime, SessionInfo } from '../index.js';
import { describeError } from './errors.js';
import type { ScopedSessions } from './scoped-sessions.js';

/** A session that `continueWaiting` has reopened, or with `error` could not. */
export interface ContinuedSession {
  id: string;
  error?: string;
}

const PAGE = 200;

/** See `Handler.continueWaiting`. `sessionsOf` gives the sessions as their owner sees them. */
export async function continueWaiting(
  runtime: Runtime,
  sessionsOf: (owner: string | undefined) => ScopedSessions,
): Promise<ContinuedSession[]> {
  const continued: ContinuedSession[] = [];
  for (const info of await waitingSessions(runtime)) {
    const { id, owner } = info;
    try {
      if (await isAwaited(runtime, info)) continue;
      await sessionsOf(owner).open(id);
      continued.push({ id });
    } catch (error) {
      const { status, body } = describeError(error);
      // One outside the roots is absent.
      if (status !== 404) continued.push({ id, error: body.error.message });
    }
  }
  return continued;
}

/** All are listed before any is opened, since that changes the order. */
async function waitingSessions(runtime: Runtime): Promise<SessionInfo[]> {
  const found: SessionInfo[] = [];
  let after: string | undefined;
  do {
    const page = await runtime.listSessions({ after, limit: PAGE });
    found.push(...page.filter(({ postponed, live }) => postponed && !live));
    after = page[PAGE - 1]?.cursor;
  } while (after !== undefined);
  return found;
}

/** Whether a program comes back for its turn, with the handlers and the schema that this needs. */
async function isAwaited(runtime: Runtime, { id, turnId = '' }: SessionInfo): Promise<boolean> {
  const turn = await (await runtime.viewSession(id)).turn(turnId);
  for await (const event of turn.events()) return event.type === 'turn.queued' && event.data.awaited === true;
  return false;
}
