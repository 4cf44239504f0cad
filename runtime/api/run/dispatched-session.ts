import { createActor, waitFor } from 'xstate';
import { type PlacementEvent, placementMachine } from '../../../machines/charts/placement-machine.js';
import { ReinsError, type Request, type Response } from '../../../machines/contract/index.js';
import { deferred } from '../../core/async/deferred.js';
import { Drivers } from '../../core/async/drivers.js';
import { abortingWith, onAbort } from '../../core/async/on-abort.js';
import type { SessionSource } from '../../core/events/sources.js';
import type { PlacedRun } from '../../core/options/run-opening.js';
import type { AgentOptions, RequestHandler } from '../../core/options/session-options.js';
import type { PreparedTurn } from '../../core/options/turn-options.js';
import { respond } from '../../core/requests/respond.js';
import type { LiveSessions } from '../../core/session/live-sessions.js';
import type { Place } from '../../core/session/owner-calls.js';
import type { Services } from '../../core/session/services.js';
import { sessionClosed } from '../../core/turns/turn-error.js';
import { RemoteSession } from '../remote-session.js';
import type { Turn } from '../turn.js';
import { answerRequests } from './answer-requests.js';
import { UNATTENDED } from './open-run.js';
import type { RunSession } from './run-session.js';

const drivers = new Drivers<DispatchedSession>();

const wiredPlacement = placementMachine.provide({
  // A failure is not the run's: the session has other work by now, or closes by itself.
  actors: { close: drivers.step(({ remote }) => remote.close(false).catch(() => {})) },
});

/** One call's use of a session that other runtimes hold. It outlives each of them, so only this process can end it. */
export class DispatchedSession implements RunSession {
  readonly id: string;
  readonly services: Services;
  readonly remote: RemoteSession;
  readonly onRequest: RequestHandler | undefined;
  readonly ended: Promise<void>;
  readonly #sessions: LiveSessions;
  readonly #awaited: Set<DispatchedSession>;
  readonly #run: PlacedRun | undefined;
  readonly #suspension = new AbortController();
  /** Aborts when the call is to begin no more turns, with the error that says why. */
  readonly #over: AbortController;
  readonly #placement = createActor(wiredPlacement);
  #stopCancelling?: () => void;

  /** It is in `awaited` until it is released. Only a `run` that opens the session has a `manner`. */
  constructor(
    id: string,
    sessions: LiveSessions,
    place: Place,
    awaited: Set<DispatchedSession>,
    manner?: { run: PlacedRun; onRequest: RequestHandler | undefined },
  ) {
    const until = [this.#suspension.signal, sessions.closing];
    const placeIt = async (): Promise<void> => {
      await place(id, manner?.run);
      await this.#tell('placed');
    };
    const ended = deferred();
    this.id = id;
    this.services = sessions.services;
    this.remote = new RemoteSession(id, () => sessions, placeIt, until);
    this.onRequest = manner?.run.whenAsked === 'deny' ? () => UNATTENDED : manner?.onRequest;
    this.ended = ended.promise;
    this.#sessions = sessions;
    this.#awaited = awaited.add(this);
    this.#run = manner?.run;
    this.#over = abortingWith(...until);
    this.#over.signal.addEventListener('abort', () => ended.resolve());
    drivers.set(this.#placement.start(), this);
  }

  isEnding(): boolean {
    return this.#over.signal.aborted;
  }

  refuseEnded(): void {
    this.#over.signal.throwIfAborted();
  }

  async settings(): ReturnType<RunSession['settings']> {
    const { info, options } = await this.remote.stored();
    const { timeouts } = options.plain as AgentOptions;
    return { cwd: info.cwd, requestTimeout: this.#run?.options.timeouts?.request ?? timeouts?.request };
  }

  synced(): Promise<SessionSource> {
    return this.remote.source();
  }

  async send<Output>(preparing: Promise<PreparedTurn>): Promise<Turn<Output>> {
    const prepared = await preparing;
    this.refuseEnded();
    const turn = await this.remote.send<Output>(prepared, this.#run?.key);
    const cancel = (): void => void turn.cancel().catch(() => {});
    this.#stopCancelling?.();
    this.#stopCancelling = onAbort(prepared.signal, cancel);
    if (prepared.signal?.aborted) cancel();
    return turn;
  }

  settleParked({ id }: Request, response: Response): Promise<unknown> {
    return respond(this.#sessions, id, response, () => this.remote.place());
  }

  /** Only its owner can add an event to the session. */
  warn(message: string): void {
    process.emitWarning(`Session "${this.id}": ${message}`, { code: 'REINS_REQUEST_HANDLER' });
  }

  attend(turn: Turn): void {
    void this.#tell('attended');
    // The runtime that was asked to open the session denies by itself, but one that has taken it over does not.
    const unlessHandled = this.#run?.whenAsked === 'deny';
    if (this.onRequest) answerRequests(this, turn, this.onRequest, unlessHandled, this.#over.signal);
  }

  suspend(): void {
    const message = 'The run was suspended. A turn that it has sent goes on.';
    this.#suspension.abort(new ReinsError('interrupted', message, { uncertain: true, sessionId: this.id }));
  }

  /** Somebody in this process has closed the session. */
  noteClosed(): void {
    this.#over.abort(sessionClosed(this.id));
  }

  /** Ends the call's part in the session. */
  release(): void {
    this.#stopCancelling?.();
    this.#awaited.delete(this);
    this.noteClosed();
  }

  close(isSuspended: boolean): Promise<void> {
    this.release();
    return this.#tell(isSuspended || this.#sessions.closing.aborted ? 'leave' : 'close');
  }

  /** Resolves once any close that follows from the event is done. */
  async #tell(type: PlacementEvent['type']): Promise<void> {
    if (this.#placement.getSnapshot().status === 'active') this.#placement.send({ type });
    await waitFor(this.#placement, (snapshot) => !snapshot.matches('closing'));
  }
}
