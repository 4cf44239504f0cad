import {
  type AnyActorLogic,
  type AnyActorRef,
  type AnyActorScope,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  fromPromise,
  type PromiseActorLogic,
} from 'xstate';
import { type Prompt, ReinsError, type RunOptions, type RunResult, type Runtime, type WorkflowStep } from '../index.js';
import type { Cluster } from '../temporal/index.js';
import { Invocation, type StoredInput } from './invocation.js';
import { type ChartKind, marked } from './marks.js';
import { type Member, scopes } from './workflow-scope.js';
import { hideInput, parentOf } from './xstate-internals.js';

/** Where turns run: in a runtime, or on the workers of a cluster from `agent-reins/temporal`. */
export type Host = Runtime | Cluster;

/** What both kinds of host can do. A cluster refuses by name the options that it cannot take. */
export type Runner = { run(prompt: Prompt, options: RunOptions): Promise<RunResult> };

/** The payloads and effects of one running actor. Its chart decides their course. */
export interface Work {
  /** What its chart starts with. */
  readonly input?: object;
  /** The turns or asks that it has begun, or is about to. */
  readonly steps: WorkflowStep[];
  /** What of its chart's context a restart needs. */
  memory?(): object;
}

/** What a `Work` is made of. `memory` is what it gave before a restart. */
export interface WorkParts {
  invocation: Invocation;
  emit: AnyActorScope['emit'];
  memory?: object;
}

/** The stored form of our actors. It names no state of their charts: a restored one starts anew, and finds its work by id. */
interface Persisted extends StoredInput {
  status: AnyMachineSnapshot['status'];
  output?: unknown;
  error?: unknown;
  memory?: object;
}

const works = new WeakMap<AnyActorRef, Work>();

/** The work of one of our actors, for its chart's actions and for the steps that the chart invokes. */
export function workOf<Kind extends Work>({ self }: { self: AnyActorRef }): Kind {
  return (works.get(self) ?? works.get(parentOf(self) as AnyActorRef)) as Kind;
}

/** A step of a chart that its actor's work does. */
export function stepOf<Kind extends Work, Output>(
  effect: (work: Kind) => Promise<Output>,
): PromiseActorLogic<Output, undefined> {
  return fromPromise<Output, undefined>(async (scope) => effect(workOf<Kind>(scope)));
}

/** The runtime that has a host's store. */
export function runtimeOf(host: Host): Runtime {
  return 'runtime' in host ? host.runtime : host;
}

/** Refuses a cluster, for logic that works only in this process. */
export function refuseCluster(runtime: Runtime, name: string): void {
  if (!('heldSession' in runtime))
    throw new ReinsError('unsupported', `${name} works in this process, so it takes a runtime and no cluster.`);
}

/** Makes actor logic of a chart. The input goes to the work, so that no snapshot or inspector has its secrets. */
export function agentLogic(
  kind: ChartKind,
  chart: AnyStateMachine,
  defaults: { output?: unknown },
  begin: (parts: WorkParts) => Work,
): AnyActorLogic {
  const start = (scope: AnyActorScope, source: { input: unknown } | Persisted): AnyMachineSnapshot => {
    const { self, emit } = scope;
    hideInput(self);
    const invocation = new Invocation(self, defaults, source);
    const work = begin({ invocation, emit, memory: 'key' in source ? source.memory : undefined });
    works.set(self, work);
    self.getPersistedSnapshot = () => {
      const { status, output, error } = self.getSnapshot();
      return status === 'active'
        ? { status, ...invocation.stored, memory: work.memory?.() }
        : { status, output, error };
    };
    scopes.get(self.system)?.join(new Membership(invocation, work));
    return chart.getInitialSnapshot(scope, work.input);
  };
  const own: Partial<AnyActorLogic> = {
    getInitialSnapshot: (scope, input) => start(scope, { input }),
    restoreSnapshot: (persisted, scope) =>
      persisted.status === 'active'
        ? start(scope, persisted as Persisted)
        : { ...chart.resolveState({ value: {}, context: chart.config.context }), ...persisted },
  };
  return marked(Object.assign(Object.create(chart), own), kind, defaults.output);
}

/** A class, since a literal with getters takes most of a kilobyte, for each workflow that waits. */
class Membership implements Member {
  readonly key: string;
  readonly secrets: object | undefined;
  readonly self: AnyActorRef;
  readonly #work: Work;

  constructor({ key, secrets, self }: Invocation, work: Work) {
    this.key = key;
    this.secrets = secrets;
    this.self = self;
    this.#work = work;
  }

  get steps(): WorkflowStep[] {
    return this.#work.steps;
  }

  get isActive(): boolean {
    return this.self.getSnapshot().status === 'active';
  }
}
