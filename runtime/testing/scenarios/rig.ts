import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { first } from 'rxjs';
import type { AnyActorRef, AnyEventObject } from 'xstate';
import { z } from 'zod';
import type { Adapter } from '../../../adapters/index.js';
import { delayOf, type Move, resultOf } from '../../../machines/graph/index.js';
import {
  type Agent,
  createRuntime,
  isTerminal,
  type Limits,
  openStore,
  ReinsError,
  type Runtime,
  type Session,
  type SessionOptions,
  type Store,
  type TurnOptions,
} from '../../index.js';
import { ANY_OPTIONS, EVERY_CAPABILITY } from '../scripted-agent.js';
import { SimulatedClock } from '../simulated-clock.js';
import { GatedStore, type StoreCall } from './gated-store.js';
import { Gates } from './gates.js';
import { LiveTree, type MachineState } from './live-tree.js';
import { automaticMove, canPerform } from './performable.js';
import { Puppet } from './puppet.js';
import { RiggedBudget } from './rigged-budget.js';

/** The kind of a rig's agent. */
export const PUPPET = 'puppet';

/** The steps that wait for the store, and the call that each waits for. */
const STORE_STEPS: Record<string, StoreCall> = {
  reconcile: 'create',
  commit: 'append',
  confirm: 'append',
  record: 'append',
  dispatch: 'append',
  flush: 'append',
  undo: 'release',
};

/** How long the start of another session may take in real time. */
const PATIENCE_MS = 10_000;

/** Enough for the journal to retry a write, and too little for any timeout. */
const RETRY_MS = 100;

/**
 * A real runtime and store in which one session does nothing by itself. `perform` brings about a move of
 * `exploreLifecycle` there, by way of the agent, the store, the clock or the public API.
 */
export class Rig {
  static readonly automaticMove = automaticMove;
  static readonly canPerform = canPerform;
  readonly clock = new SimulatedClock();
  /** It stays open after the runtime has closed. */
  readonly store: Store;
  runtime!: Runtime;
  readonly #tree = new LiveTree(this.clock);
  readonly #gates = new Gates();
  readonly #gated: GatedStore;
  readonly #budget: RiggedBudget;
  readonly #puppets: Puppet[] = [];
  readonly #passed = new WeakSet<AnyActorRef>();
  readonly #answer: string;
  #puppet?: Puppet;
  #start?: AbortController;
  #session?: Session;
  #writes: 'stepwise' | 'stalled' | 'free' = 'stepwise';

  private constructor(store: Store, answer: string, leased: boolean) {
    this.#answer = answer;
    this.store = store;
    this.#budget = new RiggedBudget(store, this.#gates, () => this.#writes === 'free');
    this.#gated = new GatedStore(store, (call) => this.#holds(call), leased, this.#budget.store);
  }

  /** `agents` are of the kind `puppet`, and `answer` is the last message of each turn. A `leased` store acts as one that machines share. */
  static async create(
    agents: Record<string, Agent> = {},
    answer = '{}',
    limits: Limits = {},
    leased = false,
  ): Promise<Rig> {
    const rig = new Rig(await openStore(':memory:'), answer, leased);
    const options = { store: rig.#gated.store, adapters: [rig.#adapter()], agents, clock: rig.clock, limits };
    rig.runtime = await createRuntime({
      ...options,
      sealKey: '0'.repeat(64),
      inspect: (event) => rig.#tree.see(event),
    });
    return rig;
  }

  /** Begins to start the session to drive. */
  async start(options: Partial<SessionOptions>): Promise<void> {
    const begun = this.#tree.follow('startup');
    this.#start = new AbortController();
    const started = async (signal: AbortSignal): Promise<void> => {
      this.#session = await this.runtime.startSession({ ...options, agent: PUPPET, signal });
    };
    await Promise.race([begun, started(this.#start.signal)]);
    await this.#settle();
  }

  /** Resolves when someone has sent a prompt, whose session is then the one to drive. */
  async catchTurn(): Promise<void> {
    await this.#tree.follow('turn');
    const { nativeId } = (await this.runtime.viewSession(this.#tree.sessionId)).status;
    this.#take(this.#puppets.findLast((puppet) => puppet.nativeId === nativeId) as Puppet);
    await this.#settle();
  }

  /** The state of each of the session's running machines, by address. */
  states(): Record<string, MachineState> {
    return this.#tree.states();
  }

  /** Makes one move, and resolves when all that follows from it has happened. A `send` with `repairs` has a schema. */
  async perform({ address, event }: Move): Promise<void> {
    const actor = this.#tree.actors().get(address);
    if (!actor) throw new Error(`There is no actor at ${address}.`);
    const request = /request\.(\w+)/.exec(address)?.[1];
    if (delayOf(event) !== undefined) this.clock.fire(actor, event.type);
    else if (resultOf(event)) this.#endStep(actor, event);
    else if (/^agent\.(accepted|refused)$/.test(event.type))
      this.#reply(request ? `request.${request}` : callOf(actor), event);
    else if (request) this.#moveRequest(request, event);
    else await this.#bringAbout(event);
    await this.#settle();
    if (event.output?.allowance === 'ask') this.#tree.nameRequest(event.output.id);
  }

  /** Has the agent answer the turn in progress, and each of its repairs, with text that holds no JSON. */
  answerInProse(): void {
    const puppet = this.#puppet as Puppet;
    const ends = this.runtime
      .observe()
      .pipe(first((event) => event.sessionId === this.#tree.sessionId && isTerminal(event)));
    ends.subscribe(() => Object.assign(puppet, { answer: this.#answer }));
    puppet.answer = 'I would rather not.';
    this.free();
    puppet.end('completed');
  }

  /** Lets all that waits go on. From then on the agent completes every turn, and the store works. */
  free(): void {
    this.#writes = 'free';
    for (const puppet of this.#puppets) puppet.gates = undefined;
    this.#gates.openAll();
    this.#gated.wake();
  }

  #adapter(): Adapter {
    return {
      kind: PUPPET,
      capabilities: EVERY_CAPABILITY,
      providerOptions: ANY_OPTIONS,
      open: async ({ cwd }, host) => {
        const puppet = new Puppet(host, cwd, this.#answer);
        this.#puppets.push(puppet);
        const step = this.#session ? 'wake' : 'open';
        if (this.#start && this.#writes !== 'free') await this.#take(puppet).wait(step);
        return puppet;
      },
    };
  }

  #take(puppet: Puppet): Gates {
    this.#puppet = puppet;
    puppet.gates = this.#gates;
    return this.#gates;
  }

  /** A pending request is kept from the store too, so that no `onRequest` can answer it out of turn. */
  #holds(call: StoreCall): boolean {
    if (this.#writes !== 'stepwise') return this.#writes === 'stalled' && call === 'append';
    const turn = this.#tree.actors().get('session/turn');
    if (turn?.getSnapshot().matches('confirming')) return !this.#passed.has(turn);
    const snapshots = [...this.#tree.actors().values()].map((actor) => actor.getSnapshot());
    const steps = snapshots.flatMap(({ children }) => Object.values<AnyActorRef>(children));
    if (call === 'append' && snapshots.some((snapshot) => snapshot.matches('pending'))) return true;
    return steps.some((step) => STORE_STEPS[step.id] === call && !this.#passed.has(step));
  }

  /** Lets the adapter's call go on, or fails it. */
  #reply(call: string, { type, uncertain, unresumed }: AnyEventObject): void {
    const code = unresumed ? 'resume_failed' : uncertain ? 'protocol' : 'agent_error';
    const error = new ReinsError(code, `The scripted "${call}" step failed.`, { uncertain });
    this.#gates.open(call, type === 'agent.refused' ? error : undefined);
  }

  #endStep(actor: AnyActorRef, event: AnyEventObject): void {
    const id = resultOf(event)?.id ?? '';
    const error = event.error && new ReinsError(event.error.code, `The scripted "${id}" step failed.`, event.error);
    const call = STORE_STEPS[id];
    if (id === 'review') this.#gates.open(id, event.output === 'accepted' ? undefined : new Error('It does not fit.'));
    else if (id === 'afford') this.#budget.find(event.output.allowance);
    else if (!call) this.#gates.open(id, error);
    else if (error) this.#gated.fail(call, error);
    else this.#passed.add(actor.getSnapshot().children[id]);
  }

  #moveRequest(name: string, { type }: AnyEventObject): void {
    const isRaise = this.#tree.actors().get('session/turn')?.getSnapshot().matches({ active: 'budgeting' });
    const yes = isRaise ? ({ type: 'approve' } as const) : ({ type: 'answer', answers: { q: 'Yes' } } as const);
    if (type !== 'agent.withdrew')
      unawaited(this.runtime.respond(this.#tree.requestId(name), type === 'cancel' ? { type } : yes));
    else if (isRaise) unawaited(this.runtime.budgets.raise(...this.#budget.raise()));
    else this.#puppet?.withdraw(name);
  }

  async #bringAbout(event: AnyEventObject): Promise<void> {
    const puppet = this.#puppet as Puppet;
    switch (event.type) {
      case 'send':
        return event.route === 'byAgent'
          ? puppet.beginTurn()
          : unawaited(this.#session?.send('Go', this.#turnOptions(event)));
      case 'stored':
        return void this.#passed.add(this.#tree.actors().get('session/turn') as AnyActorRef);
      case 'lease.lost':
        return this.#gated.endLease();
      case 'drain':
        return unawaited(this.runtime.drain());
      case 'close':
        if (event.keepsQueue) return unawaited(this.runtime.close());
        if (this.#session) return unawaited(this.#session.close({ force: true }));
        return this.#start ? this.#start.abort() : unawaited(this.runtime.close());
      case 'cancel':
      case 'steer': {
        const view = await this.runtime.viewSession(this.#tree.sessionId);
        const turn = await view.turn(view.status.turnId as string);
        return unawaited(event.type === 'cancel' ? turn.cancel() : turn.steer('And also this.'));
      }
      case 'sleep':
        return this.#crowd();
      case 'store.failed':
        return this.#failWrite(puppet, event);
      case 'lost':
        return puppet.crash();
      case 'budget.spent':
        return puppet.spend(this.#budget.limit);
      case 'agent.active':
        return puppet.act(event.activity);
      case 'agent.asked':
        puppet.resumable = event.parkable;
        puppet.ask(event.id, event.needsPerson);
        await setImmediate();
        puppet.resumable = true;
        return this.#tree.nameRequest(event.id);
      case 'agent.ended':
        return puppet.end(event.status);
      default:
        throw new Error(`The rig cannot bring about "${event.type}".`);
    }
  }

  /** Has another session wait for the only process until this one gives way. It needs `limits.processes: 1`. */
  async #crowd(): Promise<void> {
    const rival = new AbortController();
    unawaited(this.runtime.startSession({ agent: PUPPET, signal: rival.signal }));
    const before = JSON.stringify(this.states());
    for (const limit = performance.now() + PATIENCE_MS; JSON.stringify(this.states()) === before; await this.#settle())
      if (performance.now() > limit) throw new Error('The session was not asked for its process.');
    rival.abort();
  }

  #turnOptions({ named, repairs, budgeted }: AnyEventObject): TurnOptions {
    const fits = (): Promise<boolean> =>
      this.#writes === 'free'
        ? Promise.resolve(true)
        : this.#gates.wait('review').then(
            () => true,
            () => false,
          );
    return {
      ...(budgeted && { budget: this.#budget.next() }),
      ...(named && { id: randomUUID() }),
      ...(repairs !== undefined && { repairs, output: z.object({}).refine(fits) }),
    };
  }

  async #failWrite(puppet: Puppet, { stalled, retractable }: AnyEventObject): Promise<void> {
    if (stalled) this.#writes = 'stalled';
    else this.#gated.fail('append', new ReinsError('store', 'The scripted store failed.', { uncertain: !retractable }));
    puppet.remark();
    await this.#settle();
    if (stalled) this.clock.fire(this.#tree.journal, 'xstate.after.store.journal.committing');
    await this.#settle();
    this.#writes = 'stepwise';
    await this.clock.advance(RETRY_MS);
  }

  /** The first round lets the move happen, and the second lets go of calls whose steps it has ended. */
  async #settle(): Promise<void> {
    for (let round = 0; round < 2; round++) {
      this.#gated.wake();
      await this.clock.advance(0);
    }
  }
}

/** The puppet's call whose result an actor waits for. */
function callOf(actor: AnyActorRef): string {
  if (actor.id === 'turn') return actor.getSnapshot().matches({ active: 'admitting' }) ? 'admit' : 'wake';
  return actor.id === 'startup' ? 'open' : actor.id;
}

/** Later moves decide how such a call ends, and the events show it. */
function unawaited(call: Promise<unknown> | undefined): void {
  call?.catch(() => {});
}
