import { type Actor, createActor, toPromise, waitFor } from 'xstate';
import type { Coalescer } from '../../adapters/shared/coalescer.js';
import { type RuntimeEvent, runtimeMachine } from '../../machines/charts/runtime-machine.js';
import { MAX_TIMEOUT } from '../../machines/contract/index.js';
import { Drivers } from '../core/async/drivers.js';
import type { Poller } from '../core/async/poller.js';
import type { LiveSessions } from '../core/session/live-sessions.js';
import { startSweeping } from '../core/session/retention.js';
import { discardTemporaryRemoteHomes } from '../core/workspaces/remote-homes.js';
import type { HeldWorkflows } from './workflows/held-workflows.js';

/** What a runtime has to end. */
interface Holdings {
  sessions: LiveSessions;
  workflows: HeldWorkflows;
  pruner: Coalescer;
  ownsStore: boolean;
}

const drivers = new Drivers<RuntimeDriver>();

const wiredRuntime = runtimeMachine.provide({
  actors: {
    sessions: drivers.step((driver) => driver.sessionsEnded()),
    workflows: drivers.step((driver) => driver.lastCommits()),
    release: drivers.step((driver) => driver.release()),
  },
  actions: {
    endSessions: (scope, order) => drivers.of(scope).endSessions(order),
    giveUpOverdue: (scope) => drivers.of(scope).giveUpOverdue(),
  },
  delays: { shutdown: (scope) => drivers.of(scope).untilOverdue() },
});

/** The effects by which a runtime drains and closes. `runtimeMachine` decides when each happens. */
export class RuntimeDriver {
  readonly holdings: Holdings;
  readonly #actor: Actor<typeof runtimeMachine>;
  readonly #sweeper: Poller;
  /** The sessions that are waited for, and how much longer each may take after a close. */
  #awaited: { ended: Promise<void>; msLeft: number }[] = [];

  constructor(holdings: Holdings) {
    this.holdings = holdings;
    this.#sweeper = startSweeping(holdings.sessions.services);
    this.#actor = createActor(wiredRuntime, { clock: holdings.sessions.services.clock });
    drivers.set(this.#actor, this);
    this.#actor.start();
  }

  get refusesCalls(): boolean {
    return this.#actor.getSnapshot().hasTag('refusesCalls');
  }

  async drain(): Promise<void> {
    this.#tell('drain');
    await waitFor(this.#actor, (snapshot) => snapshot.hasTag('drained'));
  }

  async close(): Promise<void> {
    this.#tell('close');
    await toPromise(this.#actor);
  }

  endSessions(order: RuntimeEvent['type']): void {
    this.#awaited = this.holdings.sessions
      .endAll(order)
      .map(({ ended, config }) => ({ ended, msLeft: config.settings.timeouts.shutdown }));
  }

  async sessionsEnded(): Promise<void> {
    await Promise.all(this.#awaited.map(({ ended }) => ended));
  }

  untilOverdue(): number {
    return this.#awaited.reduce((least, { msLeft }) => Math.min(least, msLeft), MAX_TIMEOUT);
  }

  giveUpOverdue(): void {
    const waited = this.untilOverdue();
    this.#awaited = this.#awaited
      .map(({ ended, msLeft }) => ({ ended, msLeft: msLeft - waited }))
      .filter(({ msLeft }) => msLeft > 0);
  }

  async lastCommits(): Promise<void> {
    const { sessions, workflows, pruner } = this.holdings;
    await Promise.all([
      workflows.released(),
      sessions.services.asks.ended(),
      pruner.idle,
      this.#sweeper.idle,
      sessions.worktreeCalls.idle,
    ]);
  }

  async release(): Promise<void> {
    const { sessions, workflows, ownsStore } = this.holdings;
    const { supervisor, writer, liveEvents, ownerCalls, asks, store } = sessions.services;
    workflows.stopPolling();
    this.#sweeper.isRunning = false;
    asks.abandon();
    ownerCalls.listen(undefined);
    await discardTemporaryRemoteHomes(sessions.services);
    await supervisor.close();
    await writer.close();
    liveEvents.close();
    if (ownsStore) await store.close();
  }

  #tell(type: RuntimeEvent['type']): void {
    if (this.#actor.getSnapshot().status === 'active') this.#actor.send({ type });
  }
}
