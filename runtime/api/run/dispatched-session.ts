import { createActor, waitFor } from 'xstate';
import { type PlacementEvent, placementMachine } from '../../../machines/charts/placement-machine.js';
import { ReinsError, type Request, type Response } from '../../../machines/contract/index.js';
import { deferred } from '../../core/async/deferred.js';
import { Drivers } from '../../core/async/drivers.js';
import { onAbort } from '../../core/async/on-abort.js';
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
  actions: { stopCall: (scope) => drivers.of(scope).stopCall(scope.event.type) },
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
  /** These end its waits, with the error that says why: all of them once it is left, and its handler's once it is stopped. */
  readonly #left = new AbortController();
  readonly #over = new AbortController();
  readonly #stopListening: () => void;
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
    const placeIt = async (): Promise<void> => {
      await place(id, manner?.run);
      await this.#tell('placed');
    };
    const ended = deferred();
    this.id = id;
    this.services = sessions.services;
    this.remote = new RemoteSession(id, () => sessions, placeIt, [this.#left.signal, sessions.closing]);
    this.onRequest = manner?.run.whenAsked === 'deny' ? () => UNATTENDED : manner?.onRequest;
    this.ended = ended.promise;
    this.#sessions = sessions;
    this.#awaited = awaited.add(this);
    this.#run = manner?.run;
    this.#over.signal.addEventListener('abort', () => ended.resolve());
    drivers.set(this.#placement.start(), this);
    const noteClosing = (): void => void this.#tell('runtime.closing');
    this.#stopListening = onAbort(sessions.closing, noteClosing);
    if (sessions.closing.aborted) noteClosing();
  }

  isEnding(): boolean {
    return !this.#placement.getSnapshot().hasTag('beginsTurns');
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
    void this.#tell('suspend');
  }

  /** Somebody in this process has closed the session. */
  noteClosed(): void {
    void this.#tell('stop');
  }

  /** Ends the call's part in the session. */
  release(): void {
    this.#stopCancelling?.();
    this.#stopListening();
    this.#awaited.delete(this);
    this.noteClosed();
  }

  close(isSuspended: boolean): Promise<void> {
    if (isSuspended) this.suspend();
    this.release();
    return this.#tell('close');
  }

  stopCall(cause: PlacementEvent['type']): void {
    if (cause === 'suspend') {
      const message = 'The run was suspended. A turn that it has sent goes on.';
      this.#left.abort(new ReinsError('interrupted', message, { uncertain: true, sessionId: this.id }));
    }
    this.#over.abort(this.#left.signal.reason ?? this.#sessions.closing.reason ?? sessionClosed(this.id));
  }

  /** Resolves once any close that follows from the event is done. */
  async #tell(type: PlacementEvent['type']): Promise<void> {
    if (this.#placement.getSnapshot().status === 'active') this.#placement.send({ type });
    await waitFor(this.#placement, (snapshot) => !snapshot.hasTag('closing'));
  }
}
