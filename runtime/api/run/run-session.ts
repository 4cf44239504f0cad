import type { Request, Response } from '../../../machines/contract/index.js';
import { liveSource } from '../../core/events/live-source.js';
import type { SessionSource } from '../../core/events/sources.js';
import type { RequestHandler } from '../../core/options/session-options.js';
import type { PreparedTurn } from '../../core/options/turn-options.js';
import { continueTurn, respond } from '../../core/requests/respond.js';
import type { Schema } from '../../core/schema/compile-schema.js';
import type { LiveSessions } from '../../core/session/live-sessions.js';
import type { Services } from '../../core/session/services.js';
import type { SessionDriver } from '../../core/session/session-driver.js';
import { sendTurn } from '../send-turn.js';
import type { Turn } from '../turn.js';

/** What seeing a turn through needs of its session, whether this runtime holds that or another does. */
export interface RunSession {
  readonly id: string;
  readonly services: Services;
  /** Who is asked about a parked request. */
  readonly onRequest: RequestHandler | undefined;
  /** Resolves when the call has lost the session for good. `refuseEnded` then throws. */
  readonly ended: Promise<void>;
  isEnding(): boolean;
  refuseEnded(): void;
  /** The folder that the agent works in, and `timeouts.request`. */
  settings(): Promise<{ cwd: string; requestTimeout: number | undefined }>;
  /** Resolves, with its turns, once the store has all that has happened in it. */
  synced(): Promise<SessionSource>;
  send<Output>(preparing: Promise<PreparedTurn>): Promise<Turn<Output>>;
  /** Begins the turn that takes up a parked request, or for a `cancel` dismisses it. */
  settleParked(request: Request, response: Response, schema: Schema | undefined): Promise<unknown>;
  /** Has a turn that another call has begun judged by this call's schema, if this runtime runs it. */
  judgeBy?(turnId: string, schema: Schema | undefined): void;
  /** Tells of a handler that has failed. */
  warn(message: string): void;
  /** Called with each turn that the call is about to wait for. */
  attend?(turn: Turn): void;
  /** Gives the session up, and leaves its work for a later call. */
  suspend(): void;
  /** Closes the session at the end of a `run`. */
  close(isSuspended: boolean): Promise<void>;
}

/** A session that this runtime holds. */
export function heldRunSession(sessions: LiveSessions, driver: SessionDriver): RunSession {
  const { id, services, ended } = driver;
  const close = (keepsQueue: boolean): Promise<void> => {
    driver.tell({ type: 'close', keepsQueue });
    return ended;
  };
  return {
    ...{ id, services, ended, close },
    onRequest: driver.config.options.onRequest,
    isEnding: () => driver.isEnding || sessions.closing.aborted,
    refuseEnded: () => driver.refuseEnded(),
    settings: async () => ({ cwd: driver.agent.cwd, requestTimeout: driver.config.settings.timeouts.request }),
    synced: () => driver.journal.synced().then(() => liveSource(driver)),
    send: (preparing) => sendTurn(driver, preparing),
    settleParked: (request, response, schema) =>
      response.type === 'cancel'
        ? respond(sessions, request.id, response)
        : continueTurn(driver, request.id, response, schema),
    judgeBy: (turnId, schema) => driver.queue.judgeBy(turnId, schema),
    warn: (message) => driver.agent.emit({ type: 'warning', data: { code: 'request_handler', message } }),
    suspend: () => void close(true),
  };
}
