import {
  type Actor,
  type AnyActor,
  type AnyActorRef,
  type AnyStateMachine,
  createActor,
  fromPromise,
  type InspectionEvent,
} from 'xstate';
import { type WorkflowEvent, workflowMachine } from '../../../machines/index.js';
import { ReinsError, type WorkflowClaim, type WorkflowCommit, type WorkflowStep } from '../../index.js';
import { decode } from '../json.js';
import { chartKindOf } from '../marks.js';
import { type Member, type Parting, scopes, type WorkflowScope } from '../workflow-scope.js';
import { fieldsOf, interceptEvents, parentOf, useScheduler } from '../xstate-internals.js';
import { ActorTree } from './actor-tree.js';
import { Backlog } from './backlog.js';
import { deliver, fail, type Gate, gated, gates } from './gated-logic.js';
import { HeldEffects } from './held-effects.js';
import { chartJsonOf, stateServedBy } from './stored-chart.js';
import type { StoredMachine } from './stored-machine.js';
import { Subscribers } from './subscribers.js';

/** What a workflow's actor is made from: an input, or a stored machine with the secrets of its actors. */
export interface Origin {
  owner: string | undefined;
  input?: unknown;
  stored?: StoredMachine;
  secrets?: Record<string, object>;
  inspectors: ((event: InspectionEvent) => void)[];
}

type Commit = WorkflowCommit & { snapshot: StoredMachine };

const STATUS = { active: 'active', stopped: 'active', done: 'completed', error: 'failed' } as const;

const drivers = new WeakMap<object, WorkflowDriver>();
const driverOf = ({ system }: { system: object }): WorkflowDriver => drivers.get(system) as WorkflowDriver;
const errorIn = (event: object): unknown => (event as { error?: unknown }).error;

const wiredWorkflow = workflowMachine.provide({
  actors: {
    settle: fromPromise(async () => {}),
    save: fromPromise((scope) => driverOf(scope).save()),
    release: fromPromise((scope) => driverOf(scope).release()),
  },
  actions: {
    runEffects: (scope) => driverOf(scope).effects.runCovered(),
    halt: (scope) => driverOf(scope).halt(errorIn(scope.event)),
    warn: (scope) => driverOf(scope).warn(errorIn(scope.event)),
    announceEnd: (scope) => driverOf(scope).announceEnd(),
  },
});

/** Runs a user's machine under `workflowMachine`, which decides when it is committed and when its effects run. */
export class WorkflowDriver implements WorkflowScope, Gate {
  readonly actor: AnyActor;
  readonly owner: string | undefined;
  readonly effects = new HeldEffects(() => this.#tell({ type: 'changed' }));
  parting: Parting = 'cancel';
  backlog?: Backlog;
  readonly #claim: WorkflowClaim;
  readonly #machine: AnyStateMachine;
  readonly #tree: ActorTree;
  readonly #chart: Actor<typeof wiredWorkflow>;
  readonly #subscribers: Subscribers;
  /** Our actors, each with the steps of it that are stored. One that has ended stays until the next commit. */
  readonly #members = new Map<Member, Set<string>>();
  #secrets: Origin['secrets'];
  /** Gives the last commit, once the actor has been stopped, or nothing if the store has that already. */
  #last?: () => Commit | undefined;
  /** Why the actor was stopped against its will. */
  #halted?: { error: unknown };
  #rejectStart?: (error: unknown) => void;
  #warnedOf?: string;

  /** Throws if the machine cannot start, or cannot be restored. */
  constructor(claim: WorkflowClaim, machine: AnyStateMachine, { owner, input, stored, secrets, inspectors }: Origin) {
    this.owner = owner;
    this.#claim = claim;
    this.#machine = machine;
    this.#secrets = secrets;
    this.#tree = new ActorTree(claim.id, claim.generation, claim.clock);
    this.#chart = createActor(wiredWorkflow, { clock: claim.clock });
    drivers.set(this.#chart.system, this);
    const slots = stored ? decode(stored) : [];
    // Inspectors are not told of actors that turn out not to fit the stored snapshot.
    let early: InspectionEvent[] | undefined = [];
    const show = (event: InspectionEvent): void => {
      for (const inspect of inspectors) inspect(event);
    };
    const watch = (event: InspectionEvent): void => {
      this.#notice(event);
      if (early) early.push(event);
      else show(event);
    };
    const actor = createActor(machine, { id: claim.id, input, snapshot: stored as never, inspect: watch });
    const { status, error } = actor.getSnapshot();
    if (this.#tree.misfit || (status === 'error' && !stored)) throw this.#tree.misfit ?? error;
    this.#tree.link(actor, slots);
    early.forEach(show);
    early = undefined;
    this.#secrets = undefined;
    if (stored && status !== 'active') this.#last = () => undefined;
    this.actor = actor;
    this.#subscribers = new Subscribers(actor, this.effects);
  }

  get isStopped(): boolean {
    return this.#last !== undefined || this.#halted !== undefined;
  }

  /** The steps of the actors that are running. */
  get steps(): WorkflowStep[] {
    return [...this.#members.keys()].flatMap((member) => (member.isActive ? member.steps : []));
  }

  /** Reads what has arrived since the last commit, which the machine gets once it has started. */
  async readBacklog(): Promise<void> {
    if (this.isStopped) return;
    this.backlog = await Backlog.read(this.#claim, [...this.#members.keys()], (event) => this.#send(event));
    if (this.backlog) this.#tree.timers.allowUntil(-Infinity);
  }

  /** Starts the actor, and resolves once its first snapshot is committed. */
  start(): Promise<void> {
    const { actor } = this;
    const { signal } = this.#claim;
    const stop = actor.stop.bind(actor);
    const suspend = (parting: Parting): AnyActor => {
      if (!this.isStopped && actor.getSnapshot().status === 'active') {
        this.#freeze(parting);
        this.#claim.stop();
        stop();
      }
      this.#tell({ type: 'stopped' });
      return actor;
    };
    const onAbort = (): void => {
      if (signal.reason.code === 'runtime_closed') suspend('detach');
      else if (!this.isStopped && actor.getSnapshot().status === 'active') this.#tell({ type: 'lost' });
    };
    actor.stop = () => suspend('suspend');
    return new Promise((resolve, reject) => {
      this.#rejectStart = reject;
      this.#chart.start();
      this.#catchUpOnceCommitted();
      this.#tree.resumeTimers();
      actor.start();
      this.effects.hold(() => {
        this.#rejectStart = undefined;
        resolve();
      });
      if (actor.getSnapshot().status !== 'active') this.#tell({ type: 'ended' });
      signal.addEventListener('abort', onAbort);
      if (signal.aborted) onAbort();
    });
  }

  keyOf(actor: AnyActorRef): string {
    return this.#tree.keyOf(actor);
  }

  join(member: Member): void {
    this.#members.set(member, new Set());
  }

  secretsOf(key: string): object | undefined {
    return this.#secrets?.[key];
  }

  completed: Gate['completed'] = (self, snapshot) => this.#tree.completed(self, snapshot);
  restore: Gate['restore'] = (logic, persisted, scope) => this.#tree.restore(logic, persisted, scope);

  async save(): Promise<void> {
    this.effects.cover();
    const commit = this.#last ? this.#last() : this.#capture();
    if (!commit) return;
    const members = [...this.#members].map(([member, stored]) => {
      const { steps, isActive } = member;
      return { member, steps, isActive, added: steps.filter(({ turnId }) => !stored.has(turnId)) };
    });
    const { value } = commit.snapshot;
    const added = members.flatMap(({ member, added }) =>
      added.map((step) => ({ ...step, stateId: stateServedBy(member.self, this.#machine, value) })),
    );
    await this.#claim.save(commit, value, added);
    this.#warnedOf = undefined;
    for (const { member, steps, isActive, added } of members) {
      if (!isActive) this.#members.delete(member);
      else if (added.length > 0) this.#members.set(member, new Set(steps.map(({ turnId }) => turnId)));
    }
  }

  /** `error` is that of a commit. Without one, the claim has ended. */
  halt(error: unknown = this.#claim.signal.reason): void {
    const isCancelled = error instanceof ReinsError && error.code === 'cancelled';
    this.#halted = { error };
    this.parting = isCancelled ? 'cancel' : 'suspend';
    this.#claim.listen(undefined);
    this.effects.finish('cleanup');
    if (this.actor.getSnapshot().status === 'active') fail(this.actor, error);
  }

  warn(error: unknown): void {
    const message = `Workflow "${this.#claim.id}" waits for its store: ${(error as Error).message}`;
    if (message !== this.#warnedOf) process.emitWarning(message, { code: 'REINS_STORE' });
    this.#warnedOf = message;
  }

  async release(): Promise<void> {
    // What this leaves, the next `startWorkflow` or `cancel` of the id finds.
    if (this.parting === 'cancel') await this.#claim.sweep([]).catch(() => {});
    await this.#claim.release();
  }

  announceEnd(): void {
    const { status, error } = this.actor.getSnapshot();
    const ending = this.#halted ?? (status === 'error' ? { error } : {});
    this.effects.finish('all');
    this.#subscribers.end(ending, this.#rejectStart !== undefined);
    this.#rejectStart?.(ending.error);
  }

  /** An observer runs between the chart's transitions. XState warns of a machine that moves inside another's action. */
  #catchUpOnceCommitted(): void {
    const subscription = this.#chart.subscribe(({ context }) => {
      if (!context.hasCommitted) return;
      subscription.unsubscribe();
      if (this.backlog) this.backlog.play(this.#tree.timers, this.#claim.clock, () => this.#goLive());
      else this.#goLive();
    });
  }

  #goLive(): void {
    this.backlog = undefined;
    if (!this.isStopped) this.#claim.listen((event) => this.#send(event));
  }

  #send(event: { type: string }): void {
    if (this.actor.getSnapshot().status === 'active') this.actor.send(event);
  }

  #tell(event: WorkflowEvent): void {
    if (this.#chart.getSnapshot().status === 'active') this.#chart.send(event);
  }

  /** Keeps the snapshot that the actor has now, since stopping it takes its children away. */
  #freeze(parting: Parting): void {
    // An actor whose state was left before now is cancelled all the same, and its stop is held ahead of this.
    this.effects.hold(() => {
      this.parting = parting;
    });
    this.#claim.listen(undefined);
    try {
      const commit = this.#capture();
      this.#last = () => commit;
    } catch (error) {
      this.#last = () => {
        throw error;
      };
    }
  }

  #capture(): Commit {
    const secrets = [...this.#members.keys()].flatMap(({ key, secrets, isActive }) =>
      secrets && isActive ? [[key, secrets]] : [],
    );
    try {
      const snapshot = this.#tree.persist(this.actor);
      const commit = {
        machine: this.#machine.id,
        chart: chartJsonOf(this.#machine),
        status: STATUS[snapshot.status],
        owner: this.owner,
        snapshot,
      };
      return { ...commit, secrets: secrets.length > 0 ? Object.fromEntries(secrets) : undefined };
    } catch (cause) {
      const message = `Workflow "${this.#claim.id}" stays at its last commit: ${(cause as Error).message}`;
      throw new ReinsError('invalid_options', message, { cause });
    }
  }

  #notice(event: InspectionEvent): void {
    const actor = event.actorRef as AnyActorRef;
    if (event.type === '@xstate.actor') this.#adopt(actor);
    if (event.type !== '@xstate.snapshot' || !this.#tree.mayHaveChanged(actor)) return;
    this.#tell({ type: actor === this.actor && event.snapshot.status !== 'active' ? 'ended' : 'changed' });
  }

  #adopt(actor: AnyActorRef): void {
    if (!parentOf(actor)) {
      scopes.set(actor.system, this);
      gates.set(actor.system, this);
      useScheduler(actor, this.#tree.timers);
      interceptEvents(actor, (next, source, target, event) =>
        deliver(target, event, source === target, () => next(source, target, event)),
      );
    }
    const fields = fieldsOf(actor);
    this.#tree.add(actor);
    fields.logic = gated(fields.logic);
    // Our own actors emit what is stored already, and every delta.
    if (chartKindOf(fields.logic)) return;
    const on = actor.on.bind(actor);
    actor.on = (type, handler) =>
      on(type, (event) => this.effects.hold(() => this.#subscribers.isolate(() => handler(event))));
  }
}
