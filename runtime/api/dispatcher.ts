import { ReinsError, type Response, type Rewind } from '../../machines/contract/index.js';
import { identifier, parse } from '../core/options/parse.js';
import type { Prompt } from '../core/options/prompt.js';
import { type RewindOptions, rewindOptions } from '../core/options/rewind-options.js';
import { forkOptions } from '../core/options/session-options.js';
import { prepareTurn, type TurnOptions } from '../core/options/turn-options.js';
import { respond } from '../core/requests/respond.js';
import type { LiveSessions } from '../core/session/live-sessions.js';
import type { Place, RemoteForkOptions } from '../core/session/owner-calls.js';
import { RemoteSession } from './remote-session.js';
import { DispatchedHost } from './run/dispatched-host.js';
import { DispatchedSession } from './run/dispatched-session.js';
import { type RunOptions, run } from './run/run.js';
import { type ResultOptions, type RunResult, runInSession } from './run/run-turn.js';
import { closeOptions } from './session.js';
import { SessionView } from './session-view.js';
import { cancellableOutcome, type Turn } from './turn.js';

const remoteForkOptions = forkOptions.pick({ at: true, id: true, threadId: true, metadata: true });

/**
 * Drives sessions through the store, and never opens one itself. Whenever a session that nobody holds has work, it asks
 * for the session to be placed, so its streams and outcomes follow a queued turn from one owner to the next.
 */
export class Dispatcher {
  readonly #sessions: () => LiveSessions;
  readonly #place: Place;
  /** The sessions of the calls that wait for a result. */
  readonly #awaited = new Set<DispatchedSession>();

  constructor(sessions: () => LiveSessions, place: Place) {
    if (sessions().services.store.retention !== 'disk') {
      const message =
        'Other processes cannot reach this runtime\'s "store". Give it a database or a file that they share.';
      throw new ReinsError('invalid_options', message);
    }
    this.#sessions = sessions;
    this.#place = place;
  }

  /** As `Runtime.viewSession`. */
  async viewSession(sessionId: string): Promise<SessionView> {
    return new SessionView(await this.#remote(sessionId).source());
  }

  /** As `Session.send`. The prompt and its schema are read here, and the session's owner checks the rest. */
  async send<Output = unknown>(
    sessionId: string,
    prompt: Prompt,
    options: TurnOptions<Output> = {},
  ): Promise<Turn<Output>> {
    const remote = this.#remote(sessionId);
    const prepared = await prepareTurn(await remote.adapter(), prompt, options);
    const turn = await remote.send<Output>(prepared);
    if (prepared.signal) cancellableOutcome(turn, prepared.signal).catch(() => {});
    return turn;
  }

  /** As `Runtime.run`. `onRequest` runs here, and `suspend` only ends the wait. */
  async run<Output = unknown, Name extends string = string>(
    prompt: Prompt,
    options: RunOptions<Output, Name>,
  ): Promise<RunResult<Output>> {
    const sessions = this.#sessions();
    const host = new DispatchedHost(sessions, this.#place, this.#awaited, options?.suspend);
    return run(sessions, prompt, options, host).finally(() => host.release());
  }

  /** As `Session.run`. `suspend` only ends the wait. */
  async runIn<Output = unknown>(
    sessionId: string,
    prompt: Prompt,
    options: TurnOptions<Output> & ResultOptions = {},
  ): Promise<RunResult<Output>> {
    const adapter = await this.#remote(sessionId).adapter();
    const session = new DispatchedSession(sessionId, this.#sessions(), this.#place, this.#awaited);
    try {
      return await runInSession(session, adapter, prompt, options);
    } finally {
      session.release();
    }
  }

  /** As `Runtime.respond`. */
  async respond(requestId: string, response: Response): Promise<{ turn: Turn }> {
    const id = parse(identifier, requestId, 'request id');
    const { sessionId, turnId } = await respond(this.#sessions(), id, response, (one) => this.#remote(one).place());
    return { turn: await (await this.viewSession(sessionId)).turn(turnId) };
  }

  /** As `Session.rewind`. */
  async rewind(sessionId: string, turnId: string, options: RewindOptions = {}): Promise<Rewind> {
    const [to, wanted] = [parse(identifier, turnId, 'turn id'), parse(rewindOptions, options, 'rewind options')];
    return this.#remote(sessionId).rewind(to, wanted);
  }

  /** As `Session.fork`. The session's owner holds the fork too. */
  async fork(sessionId: string, options: RemoteForkOptions = {}): Promise<SessionView> {
    return this.viewSession(await this.#remote(sessionId).fork(parse(remoteForkOptions, options, 'fork options')));
  }

  /** As `Session.setModel`. */
  async setModel(sessionId: string, model: string): Promise<void> {
    await this.#remote(sessionId).setModel(parse(identifier, model, 'model'));
  }

  /** As `Session.close`. Of a session that nobody holds, `force` ends the queued turns, and nothing else is left to do. */
  async close(sessionId: string, options: { force?: boolean } = {}): Promise<void> {
    const { force } = parse(closeOptions, options, 'close options');
    const endCalls = (): void => {
      for (const session of this.#awaited) if (session.id === sessionId) session.noteClosed();
    };
    // A call that saw its turn interrupted by this close would otherwise continue it.
    if (force) endCalls();
    await this.#remote(sessionId).close(force);
    if (!force) endCalls();
  }

  #remote(sessionId: string): RemoteSession {
    const id = parse(identifier, sessionId, 'session id');
    return new RemoteSession(id, this.#sessions, () => this.#place(id));
  }
}
