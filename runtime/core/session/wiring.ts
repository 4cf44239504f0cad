import { type AnyActorRef, type AnyEventObject, type PromiseActorLogic, sendTo } from 'xstate';
import type { AgentCommand } from '../../../machines/charts/agent-messages.js';
import { commandMachine } from '../../../machines/charts/command-machine.js';
import type { StepFailure } from '../../../machines/charts/effects.js';
import { requestMachine } from '../../../machines/charts/request-machine.js';
import { sessionMachine } from '../../../machines/charts/session-machine.js';
import type { SessionEnd } from '../../../machines/charts/session-setup.js';
import { startupMachine } from '../../../machines/charts/startup-machine.js';
import { turnMachine } from '../../../machines/charts/turn-machine.js';
import type { TurnMachineOutput } from '../../../machines/charts/turn-verdict.js';
import { MAX_TIMEOUT, ReinsError, recordDelay } from '../../../machines/contract/index.js';
import type { Journal } from '../../../store/journal/journal.js';
import { type AgentParts, fromAdapter } from '../agent/from-adapter.js';
import { Drivers } from '../async/drivers.js';
import type { SessionSlots } from '../capacity/session-slots.js';
import type { Checkpoints } from '../checkpoints/checkpoints.js';
import type { Rewinds } from '../checkpoints/rewinds.js';
import { survey } from '../turns/survey.js';
import type { TurnActor, TurnDriver } from '../turns/turn-driver.js';
import type { TurnQueue } from '../turns/turn-queue.js';
import { needsWorktree } from '../worktrees/session-worktree.js';
import type { Services } from './services.js';
import type { StartupDriver } from './startup-driver.js';

// Every effect that a session's charts name is bound here to one of its parts.

/** What the charts' effects are bound to. */
export interface SessionParts extends AgentParts {
  services: Pick<Services, 'store'>;
  journal: Journal;
  queue: Readonly<TurnQueue>;
  slots: SessionSlots;
  startup: StartupDriver;
  checkpoints: Checkpoints;
  rewinds: Rewinds;
  readonly error?: ReinsError;
  endTurn(effect: 'finish' | 'revise', verdict: TurnMachineOutput): void;
  announceRequest(id: string): void;
  announceAsleep(): void;
  announceEnd(end: SessionEnd): void;
}

/** The parts of each session's actor system. */
export const sessionParts = new Drivers<SessionParts>();

type Scope = { system: object };
const parts = (scope: Scope): SessionParts => sessionParts.of(scope);
const turn = (scope: Scope): TurnDriver => parts(scope).queue.current as TurnDriver;

/** An invoked step. The machine learns only the kind of its failure. */
function step<Output = void>(
  effect: (parts: SessionParts, signal: AbortSignal) => Promise<Output>,
): PromiseActorLogic<Output, undefined> {
  return sessionParts.step((own, signal) =>
    effect(own, signal).catch((error: unknown) => {
      const { code, uncertain } = ReinsError.wrap(error, 'protocol', 'A step failed', { uncertain: true });
      throw { code, uncertain } satisfies StepFailure;
    }),
  );
}

// biome-ignore lint/suspicious/noExplicitAny: these two serve charts whose context and events differ.
const send = sendTo<any, any, any, AnyActorRef, any, never>;
const tellAgent = send(
  ({ system }) => system.get('agent'),
  ({ self }: { self: AnyActorRef }, command: AgentCommand) => ({ ...command, from: self }),
);
const passReport = send(
  ({ event }) => event.to,
  ({ event: { to: _, ...report } }: { event: AnyEventObject }) => report,
);

const release = step(({ agent }) => agent.release());
const command = commandMachine.provide({ actions: { tellAgent } });

const wiredRequest = requestMachine.provide({
  actors: { command },
  actions: {
    tellAgent,
    announce: (scope, id) => parts(scope).announceRequest(id),
    reportRejection: (scope, id) => turn(scope).requests.reportRejection(id),
    settle: (scope, { id, end }) => turn(scope).settleRequest(id, end),
  },
});

const wiredTurn = turnMachine.provide({
  actors: {
    record: step(({ journal }) => journal.synced()),
    limit: step(async ({ queue }) => ((await (queue.current as TurnDriver).limit.isReached()) ? 'limited' : 'clear')),
    acquire: step(({ slots }, signal) => slots.takeTurn(signal)),
    survey: step(({ agent, queue }) => survey(agent, queue.current as TurnDriver)),
    release,
    dispatch: step(async ({ journal, queue }) => {
      const mayBeStored = journal.mayBeStored((queue.current as TurnDriver).accepted.seq);
      await journal.synced();
      return { mayBeStored, isWritten: !journal.failure };
    }),
    redispatch: step(({ journal }) => journal.stored()),
    check: step(({ agent }) => agent.isDispensable()),
    before: step(({ checkpoints, queue }, signal) => checkpoints.recordBefore(queue.current as TurnDriver, signal)),
    after: step(({ checkpoints }, signal) => checkpoints.recordAfter(signal)),
    list: step(({ queue }) => (queue.current as TurnDriver).requests.refusalsListed()),
    review: step(({ queue }) => (queue.current as TurnDriver).review()),
    afford: step(async ({ queue, agent, checkpoints }, signal) => {
      const reading = await (queue.current as TurnDriver).gate.afford(agent.isParkable, signal);
      if (reading.allowance === 'ask' && !signal.aborted) checkpoints.waits.askUnprompted(reading.id);
      return reading;
    }),
    request: wiredRequest,
    command,
  },
  actions: {
    tellAgent,
    attach: (scope) => turn(scope).attach(scope.self as TurnActor),
    seizeSlot: (scope) => parts(scope).slots.seizeTurn(),
    markSlot: (scope, use) => parts(scope).slots.mark(use),
    markDispatched: (scope) => {
      parts(scope).agent.history.notePrompt('queued');
      turn(scope).markDispatched();
    },
    announceReady: (scope) => parts(scope).agent.announceReady(),
    announceStart: (scope) => {
      parts(scope).checkpoints.started(turn(scope).id);
      parts(scope).agent.history.notePrompt('started');
      turn(scope).announceStart();
    },
    storeCancel: (scope) => parts(scope).journal.patch({ cancelling: turn(scope).id }),
    giveUpCheckpoint: (scope) =>
      parts(scope).checkpoints.giveUpAfter('The files were not recorded in time after the turn (timeouts.checkpoint).'),
    offerSteer: (scope) => turn(scope).offerSteer(),
    watchBudgets: (scope) => turn(scope).gate.notice(),
    holdRepair: (scope) => turn(scope).holdRepair(),
    settleSteer: (scope, result) => turn(scope).settleSteer(result),
    resumeClock: (scope) => turn(scope).clock.resume(),
    pauseClock: (scope) => turn(scope).clock.pause(),
    finish: (scope, verdict) => parts(scope).endTurn('finish', verdict),
    revise: (scope, verdict) => parts(scope).endTurn('revise', verdict),
  },
  delays: {
    // An outage that the lease rides out fails no queued turn.
    record: (scope) => Math.max(recordDelay(scope.context.timeouts), parts(scope).services.store.lease?.holdMs ?? 0),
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
    reconcile: step(({ startup }) => startup.reconcile()),
    acquire: step(async ({ slots, agent }, signal) => {
      await slots.takeProcess(signal);
      return { needsWorktree: needsWorktree(agent.config.options) };
    }),
    prepare: step(({ agent }, signal) => agent.makeWorktree(signal)),
    commit: step(({ startup }) => startup.commit()),
    confirm: step(({ startup }) => startup.confirm()),
    undo: step(({ startup }) => startup.undo()),
    release,
  },
  actions: {
    tellAgent,
    deferRow: (scope) => parts(scope).startup.deferRow(),
    finish: (scope, output) => parts(scope).startup.finish(output, parts(scope).error),
  },
});

/** `sessionMachine` and all its children, with their real effects. */
export const wiredSession = sessionMachine.provide({
  actors: {
    agent: fromAdapter((system) => parts({ system })),
    startup: wiredStartup,
    turn: wiredTurn,
    check: step(async ({ agent, queue, slots }) => ({
      dispensable: await agent.isDispensable(),
      queued: queue.first?.limit.isHeld === false,
      wanted: slots.isProcessWanted,
    })),
    rewind: step(({ rewinds, agent }, signal) => rewinds.run(signal).then(() => ({ awake: agent.isAwake }))),
    // A turn that was cut off has its files recorded now, and a rewind is undone.
    release: step(async ({ agent, rewinds, checkpoints }, signal) => {
      await Promise.all([agent.release(), rewinds.stopped]);
      await checkpoints.recordAfter(signal);
    }),
    flush: step(({ journal }) => journal.synced()),
  },
  actions: {
    passReport,
    offerTurn: (scope) => parts(scope).queue.offer(),
    takeTurn: (scope) => parts(scope).queue.take(),
    endQueue: (scope, event) => parts(scope).queue.tellAll(event),
    markSlot: (scope, use) => parts(scope).slots.mark(use),
    killAgent: (scope) => parts(scope).agent.kill(),
    closeJournal: (scope) => parts(scope).journal.close(),
    announceAsleep: (scope) => parts(scope).announceAsleep(),
    announceEnd: (scope, end) => parts(scope).announceEnd(end),
  },
});
