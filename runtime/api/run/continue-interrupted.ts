import { once } from 'node:events';
import {
  type ContinuationFailure,
  continuationMachine,
  type FollowedTurn,
  type WorkNeed,
} from '../../../machines/charts/continuation-machine.js';
import { ReinsError, type Request, type Response } from '../../../machines/contract/index.js';
import { Drivers } from '../../core/async/drivers.js';
import { abortingWith } from '../../core/async/on-abort.js';
import type { PreparedTurn } from '../../core/options/turn-options.js';
import { withPreface } from '../../core/turns/turn-input.js';
import { workReport } from '../../core/turns/work-report.js';
import { cancellableOutcome, Turn } from '../turn.js';
import { interruptedWorkOf, NO_TALLY, successorId, type Tally, tallyWith } from './interrupted-work.js';
import { handlerResponse, unlessSettled } from './parked-request.js';
import type { RunSession } from './run-session.js';

const PREFACE =
  'Your work on the task below was interrupted, and your last step may or may not have taken effect. ' +
  'Check what is done already, repeat none of it, and finish the task.';

/** The last turn of some work, and what the turns before it used and denied. */
export interface LastTurn<Output> {
  turn: Turn<Output>;
  earlier: Tally;
}

type TurnListener = (turn: Turn, earlier: Tally) => void;

const drivers = new Drivers<ContinuationDriver>();

const wiredContinuation = continuationMachine.provide({
  actors: {
    follow: drivers.attempt((driver) => driver.follow()),
    read: drivers.attempt((driver) => driver.read()),
    prompt: drivers.attempt((driver) => driver.prompt()),
    handler: drivers.step((driver) => driver.askHandler()),
    elsewhere: drivers.attempt(({ session, request }, signal) =>
      session.services.sessionWatch.unparked(request, signal),
    ),
    aborted: drivers.step((driver, signal) => driver.whenAborted(signal)),
    lost: drivers.attempt(({ session }) => session.ended.then(() => session.refuseEnded())),
    settle: drivers.attempt((driver) => driver.settle()),
  },
  actions: {
    endWait: (scope) => drivers.of(scope).endWait(),
    fail: (scope, cause) => drivers.of(scope).fail(cause),
  },
  delays: { request: (scope) => drivers.of(scope).requestTimeout as number },
});

/**
 * Takes up a turn whenever it is interrupted, for as long as its session is open. `onTurn` gets each turn after the first
 * before it is waited for. An error has the usage so far.
 */
export async function continueInterrupted<Output>(
  session: RunSession,
  first: Turn<Output>,
  prepared: PreparedTurn,
  onTurn: TurnListener,
): Promise<LastTurn<Output>> {
  const driver = new ContinuationDriver(session, first, prepared, onTurn);
  const { error } = await drivers.run(wiredContinuation, driver, { clock: session.services.clock }).ended;
  return driver.result(error) as LastTurn<Output>;
}

/** The payloads of some work, and the effects that use them. `continuationMachine` decides when each effect happens. */
class ContinuationDriver {
  readonly session: RunSession;
  /** The parked request that the last reading found, and how long it may wait. */
  request!: Request;
  requestTimeout?: number;
  readonly #firstId: string;
  readonly #prepared: PreparedTurn;
  readonly #onTurn: TurnListener;
  #last: LastTurn<unknown>;
  /** From the work's first event to its last, and what its ended turns have used. */
  #seqs: [number, number] = [0, 0];
  #used = NO_TALLY;
  #response?: Response;
  #wait?: AbortController;
  #failure?: ContinuationFailure;

  constructor(session: RunSession, first: Turn, prepared: PreparedTurn, onTurn: TurnListener) {
    this.session = session;
    this.#firstId = first.id;
    this.#prepared = prepared;
    this.#onTurn = onTurn;
    this.#last = { turn: first, earlier: NO_TALLY };
  }

  /** A turn that a response began has no signal of its own, so the caller's is passed on. */
  async follow(): Promise<FollowedTurn> {
    const { status } = await cancellableOutcome(this.#last.turn, this.#prepared.signal);
    return { isInterrupted: status === 'interrupted', isSessionEnding: this.session.isEnding() };
  }

  async read(): Promise<WorkNeed> {
    const { session } = this;
    const { store } = session.services;
    await session.synced();
    const first = await store.turn(session.id, this.#firstId);
    if (!first) return 'nothing';
    const { turn, earlier, needs } = await interruptedWorkOf(store, session.id, first);
    if (turn.id !== this.#last.turn.id) {
      session.judgeBy?.(turn.id, this.#prepared.schema);
      const source = await session.synced();
      const found = await source.findTurn(turn.id);
      if (found) this.#adopt(new Turn(source, found, this.#prepared.schema), earlier);
      return found ? 'successor' : 'nothing';
    }
    this.#seqs = [first.seq, turn.end?.seq ?? first.seq];
    this.#used = tallyWith(earlier, turn);
    if (typeof needs !== 'object') return needs ?? 'nothing';
    this.request = needs;
    this.requestTimeout = (await session.settings()).requestTimeout;
    return this.requestTimeout === undefined ? 'response' : 'timedResponse';
  }

  /** It quotes the task, since nothing shows that the agent kept the first prompt. */
  async prompt(): Promise<void> {
    const { session } = this;
    const { tools, steers } = await workReport(session.services.store, session.id, this.#seqs);
    const report = tools + steers;
    const input = withPreface(report ? `${PREFACE}\n\n${report}The task:` : PREFACE, this.#prepared.input);
    input.takesUp = this.#last.turn.id;
    if (input.budget) input.firstTurnId = this.#firstId;
    const next = { ...this.#prepared, id: successorId(this.#last.turn.id), input };
    this.#adopt(await session.send(Promise.resolve(next)), this.#used);
  }

  async askHandler(): Promise<boolean> {
    this.#wait = new AbortController();
    const { signal } = this.#wait;
    const response = this.#prepared.signal?.aborted
      ? undefined
      : await handlerResponse(this.session, this.request, signal);
    this.#response = response ?? this.#response;
    return response !== undefined;
  }

  /** Resolves when the caller's signal aborts, or the wait is over. */
  async whenAborted(over: AbortSignal): Promise<void> {
    const { signal } = abortingWith(this.#prepared.signal, over);
    if (!signal.aborted) await once(signal, 'abort');
  }

  async settle(): Promise<void> {
    this.session.refuseEnded();
    await this.session
      .settleParked(this.request, this.#response as Response, this.#prepared.schema)
      .catch(unlessSettled);
  }

  endWait(): void {
    this.#wait?.abort();
  }

  fail(cause: ContinuationFailure): void {
    this.#failure = cause;
  }

  /** What the caller gets once the chart has ended. `thrown` is the error of a step that failed. */
  result(thrown: unknown): LastTurn<unknown> {
    if (!this.#failure) return this.#last;
    const error = this.#failure === 'error' ? thrown : this.#errorOf(this.#failure);
    const lacksUsage = error instanceof ReinsError && !error.usage && this.#used !== NO_TALLY;
    throw lacksUsage ? error.with({ usage: this.#used.usage }) : error;
  }

  #errorOf(cause: Exclude<ContinuationFailure, 'error'>): unknown {
    const [code, what] =
      cause === 'aborted'
        ? (['cancelled', 'The signal aborted while a request waited.'] as const)
        : (['timeout', `A request waited for more than ${this.requestTimeout} ms (timeouts.request).`] as const);
    return new ReinsError(code, `${what} It stays parked.`, { uncertain: true, sessionId: this.session.id });
  }

  #adopt(turn: Turn, earlier: Tally): void {
    this.#last = { turn, earlier };
    this.#onTurn(turn, earlier);
  }
}
