import { fromCallback, fromPromise, type PromiseActorLogic } from 'xstate';
import { type CommandSubject, commandMachine } from '../../machines/command-machine.js';
import type { StepFailure } from '../../machines/effects.js';
import { ReinsError } from '../../machines/errors.js';
import { requestMachine } from '../../machines/request-machine.js';
import { sessionMachine } from '../../machines/session-machine.js';
import { startupMachine } from '../../machines/startup-machine.js';
import { MAX_TIMEOUT, recordDelay } from '../../machines/timeouts.js';
import { turnMachine } from '../../machines/turn-machine.js';
import type { RequestDriver } from '../requests/request-driver.js';
import type { TurnActor, TurnDriver } from '../turns/turn-driver.js';
import type { SessionDriver } from './session-driver.js';

// Every effect that a chart names is bound here to a driver's method. The charts are provided once for all
// sessions, and find their driver by actor system, so no prompt, secret or function passes through context or input.

/** The driver of each session's actor system. */
export const drivers = new WeakMap<object, SessionDriver>();

type Scope = { system: object };
const session = ({ system }: Scope): SessionDriver => drivers.get(system) as SessionDriver;
const turn = (scope: Scope): TurnDriver => session(scope).turn as TurnDriver;
const request = (scope: Scope, id: string): RequestDriver => turn(scope).requests.get(id) as RequestDriver;

/**
 * Runs an effect after the transition that invoked it has finished, so that whatever an adapter reports at once
 * meets the new state. An effect whose state has been left by then does not run.
 */
function step<Input = undefined, Output = void>(
  effect: (scope: Scope & { signal: AbortSignal }, input: Input) => Promise<Output>,
): PromiseActorLogic<Output, Input> {
  return fromPromise<Output, Input>(async ({ system, input, signal }) => {
    await undefined;
    try {
      signal.throwIfAborted();
      return await effect({ system, signal }, input);
    } catch (error) {
      const { code, uncertain } = ReinsError.wrap(error, 'protocol', 'A step failed', { uncertain: true });
      throw { code, uncertain } satisfies StepFailure;
    }
  });
}

const release = step((scope) => session(scope).agent.release());

const command = commandMachine.provide({
  actors: {
    deliver: step<CommandSubject>((scope, subject) => {
      if (subject.type === 'answer') return request(scope, subject.requestId).deliver();
      return subject.type === 'cancel' ? turn(scope).interrupt() : turn(scope).deliverSteer();
    }),
  },
});

const wiredRequest = requestMachine.provide({
  actors: { command },
  actions: {
    announce: (scope, id) => request(scope, id).announce(),
    dismiss: (scope, id) => request(scope, id).dismiss(),
    reportRejection: (scope, id) => request(scope, id).reportRejection(),
    settle: (scope, { id, end }) => request(scope, id).settle(end),
  },
});

const wiredTurn = turnMachine.provide({
  actors: {
    record: step((scope) => turn(scope).entry.record()),
    acquire: step((scope) => session(scope).sleep.seat.takeTurn(scope.signal)),
    wake: step((scope) => turn(scope).entry.wake(scope.signal)),
    dispatch: step((scope) => turn(scope).entry.dispatch()),

    admit: step((scope) => turn(scope).admit(scope.signal)),
    review: step((scope) => turn(scope).review()),
    request: wiredRequest,
    command,
  },
  actions: {
    attach: (scope) => session(scope).queue.begin(scope.self as TurnActor),
    setOverdue: (scope, overdue) => session(scope).sleep.setOverdue(overdue),
    announceStart: (scope) => turn(scope).announceStart(),
    storeCancel: (scope) => turn(scope).storeCancel(),
    resumeClock: (scope) => turn(scope).clock.resume(),
    pauseClock: (scope) => turn(scope).clock.pause(),
    finish: (scope, verdict) => turn(scope).finish(verdict),
  },
  delays: {
    // An outage that the lease rides out fails no queued turn.
    record: (scope) => Math.max(recordDelay(scope.context.timeouts), session(scope).services.store.lease?.holdMs ?? 0),
    turn: (scope) => turn(scope).clock.turnLeft(scope.context.timeouts.turn),
    silence: (scope) => {
      const { timeouts, activity } = scope.context;
      const { silence = MAX_TIMEOUT } = timeouts;
      return activity === 'tool' ? silence : turn(scope).clock.silenceLeft(silence);
    },
  },
});

const wiredStartup = startupMachine.provide({
  actors: {
    reconcile: step((scope) => session(scope).startup.reconcile()),
    acquire: step((scope) => session(scope).sleep.seat.takeProcess(scope.signal)),
    open: step((scope) => session(scope).startup.open(scope.signal)),
    commit: step((scope) => session(scope).startup.commit()),
    confirm: step((scope) => session(scope).startup.confirm()),
    undo: step((scope) => session(scope).startup.undo()),
    release,
  },
  actions: {
    deferRow: (scope) => session(scope).startup.deferRow(),
    offer: (scope) => session(scope).startup.offered.resolve(),
    finish: (scope, output) => session(scope).startup.finish(output),
  },
});

/** `sessionMachine` and all its children, with their real effects. */
export const wiredSession = sessionMachine.provide({
  actors: {
    agent: fromCallback(({ system, sendBack }) => session({ system }).agent.attach(() => sendBack({ type: 'lost' }))),
    startup: wiredStartup,
    turn: wiredTurn,
    release,
    check: step((scope) => session(scope).sleep.maySleep()),
    flush: step((scope) => session(scope).journal.synced()),
  },
  actions: {
    announceAsleep: (scope) => session(scope).sleep.announceAsleep(),
    announceEnd: (scope, end) => session(scope).announceEnd(end),
  },
});
