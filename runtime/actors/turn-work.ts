import { type AnyActorRef, type AnyEventObject, enqueueActions, fromCallback } from 'xstate';
import type { ActorContext, ActorInput, ActorMemory, GivenSteer, turnActorMachine } from '../../machines/index.js';
import { ReinsError, type Request, type ResultOptions, type RunResult, type WorkflowStep } from '../index.js';
import { type Host, runtimeOf, stepOf, type Work, type WorkParts, workOf } from './agent-logic.js';
import { Follower } from './follower.js';
import type { Invocation } from './invocation.js';
import { parentOf, relay } from './xstate-internals.js';

/** What the actors of a turn and of a session send to their parent, and emit. `actorId` is the sender's id. */
export type AgentActorEvent =
  /** A request waits. Answer it with `respond`, or leave it to the inbox. */
  | { type: 'agent.request'; actorId: string; request: Request }
  /** That request no longer waits, whoever has answered it. */
  | { type: 'agent.requestSettled'; actorId: string; requestId: string }
  /** A command has had no effect. A steer whose error is `uncertain` may have reached the agent. */
  | { type: 'agent.refused'; actorId: string; command: 'send' | 'steer' | 'respond'; error: ReinsError };

/** What a turn's actor and a session's both do for their current turn. */
export abstract class TurnWork implements Work {
  abstract readonly input: ActorInput;
  abstract readonly steps: WorkflowStep[];
  protected readonly host: Host;
  protected readonly invocation: Invocation;
  protected readonly follower: Follower;
  readonly #emit: WorkParts['emit'];
  readonly #suspend = new AbortController();
  /** The current turn's. */
  protected cancel = new AbortController();
  /** Resolves, and never rejects, when the latest call that the chart has made is over. */
  protected busy: Promise<unknown> = Promise.resolve();
  /** Resolves when the parent has heard what became of the steers that an earlier run of this actor gave. */
  #earlierSteers?: Promise<unknown>;

  constructor(host: Host, { invocation, emit }: WorkParts) {
    this.host = host;
    this.invocation = invocation;
    this.follower = new Follower(invocation.self, emit);
    this.#emit = emit;
  }

  /** The chart's `run` step. */
  abstract run(): Promise<RunResult>;

  /** Ends what is left when the actor has been stopped, once its latest call is over. */
  protected abstract cleanUp(): Promise<unknown>;

  protected get context(): ActorContext {
    return this.invocation.self.getSnapshot().context;
  }

  memory(): Partial<ActorMemory> {
    const { requests, seq, responses, steers, given, steered, cancelled } = this.context;
    return { requests, seq, responses, steers, given, steered, cancelled };
  }

  cancelTurn(): void {
    this.cancel.abort();
  }

  respond({ requestId, response }: ActorMemory['responses'][number]): void {
    this.host.respond(requestId, response).catch((error: ReinsError) => {
      this.follower.report({ type: 'response.refused', requestId });
      // A response that is given again after a restart finds its request settled by the first.
      if (error.code !== 'already_resolved' || !this.invocation.isRestored) this.#refuse('respond', error);
    });
  }

  /** Never rejects. If it `isRepeat`, the agent may have had the text just before a host died, with no record of that. */
  async steer({ id, turnId, text }: GivenSteer, isRepeat = false): Promise<void> {
    const { follower, host, input } = this;
    try {
      const isFollowed = follower.turn?.id === turnId;
      const turn = isFollowed ? follower.turn : await (await runtimeOf(host).viewSession(input.sessionId)).turn(turnId);
      await turn?.steer(text, { id });
    } catch (error) {
      this.#refuse(
        'steer',
        isRepeat && error instanceof ReinsError ? error.with({ uncertain: true }) : (error as ReinsError),
      );
    }
    follower.report({ type: 'steer.settled', id });
  }

  /** Called when the actor starts. Its result is called when the actor ends, by itself or not. */
  live(): () => void {
    const { given } = this.context;
    if (given.length > 0) this.#earlierSteers = Promise.all(given.map((one) => this.steer(one, true)));
    const unlink = runtimeOf(this.host).inspectBeneath(this.invocation.self, this.input.sessionId);
    return () => void this.#stop().then(unlink, unlink);
  }

  async #stop(): Promise<void> {
    const { self, parting } = this.invocation;
    if (self.getSnapshot().status !== 'stopped' || parting === 'detach') return;
    (parting === 'suspend' ? this.#suspend : this.cancel).abort();
    await this.busy.then(() => this.cleanUp()).catch(() => {});
  }

  /** To a restored actor, a session whose id is taken is its own, which an earlier owner is still starting or taking back. */
  protected rethrow(error: ReinsError): never {
    const isOwn = this.invocation.isRestored && error.code === 'conflict' && error.sessionId === this.input.sessionId;
    throw isOwn ? new ReinsError('session_owned', error.message, { cause: error }) : error;
  }

  /** Makes one call that sees a turn through, wherever an earlier run of this actor has left it. */
  protected seeThrough(
    step: WorkflowStep,
    own: AbortSignal | undefined,
    call: (options: ResultOptions & { signal: AbortSignal; whenBusy: 'queue' }) => Promise<RunResult>,
  ): Promise<RunResult> {
    const { cancel, invocation } = this;
    const abort = (): void => cancel.abort(own?.reason);
    own?.addEventListener('abort', abort);
    if (own?.aborted) abort();
    const result = call({
      ...{ onInterrupted: 'continue', onConflict: invocation.isRestored ? 'attach' : 'fail', whenBusy: 'queue' },
      ...{ signal: cancel.signal, suspend: this.#suspend.signal },
    })
      .catch((error: ReinsError) => this.rethrow(error))
      .catch(async (error: ReinsError) => {
        if (!cancel.signal.aborted) throw error;
        await runtimeOf(this.host).cancelRun(step.sessionId, step.turnId);
        if (error.code !== 'session_owned' && error.code !== 'turn_in_progress') throw error;
        throw new ReinsError('cancelled', 'The turn was cancelled.', { ...step, uncertain: true });
      })
      .finally(() => own?.removeEventListener('abort', abort));
    this.busy = result.catch(() => {});
    return invocation.inOrder(
      step,
      result.then((value) => this.#earlierSteers?.then(() => value) ?? value),
    );
  }

  #refuse(command: 'steer' | 'respond', error: ReinsError): void {
    const { self } = this.invocation;
    if (self.getSnapshot().status !== 'active') return;
    const event: AgentActorEvent = { type: 'agent.refused', actorId: self.id, command, error };
    const parent = parentOf(self);
    this.#emit(event);
    if (parent) relay(self, parent, event);
  }
}

type Implementations = Parameters<typeof turnActorMachine.provide>[0];
type Scope = { self: AnyActorRef };

/** An action that tells the parent, if there is one, and the actor's listeners. */
function hand(eventsOf: (event: AnyEventObject, params: never) => AnyEventObject | AnyEventObject[]): never {
  return enqueueActions(({ enqueue, event, self }, params) => {
    for (const one of [eventsOf(event, params as never)].flat()) {
      const message = { ...one, actorId: self.id };
      enqueue.emit(message);
      if (parentOf(self)) enqueue.sendParent(message);
    }
  }) as never;
}

/** An action with one effect for each item of its list. An effect for none would have a workflow copy its context in vain. */
function forEach<Item>(run: (work: TurnWork, item: Item) => void): never {
  return enqueueActions(({ enqueue }, items) => {
    for (const item of items as Item[]) enqueue((scope: Scope) => run(workOf<TurnWork>(scope), item));
  }) as never;
}

function refusalOf({ type }: AnyEventObject): AnyEventObject {
  const error =
    type === 'send'
      ? new ReinsError('session_closed', 'The session is closing, and takes no more prompts.')
      : new ReinsError('turn_not_running', 'There is no running turn to steer.');
  return { type: 'agent.refused', command: type, error };
}

/** The effects that the charts of a turn's actor and a session's both name. */
export const turnEffects = {
  actors: {
    lifetime: fromCallback((scope) => workOf<TurnWork>(scope).live()),
    run: stepOf<TurnWork, unknown>((work) => work.run()),
  },
  actions: {
    respond: forEach((work, one: ActorMemory['responses'][number]) => work.respond(one)),
    steer: forEach((work, one: GivenSteer) => void work.steer(one)),
    cancelTurn: (scope: Scope) => workOf<TurnWork>(scope).cancelTurn(),
    handRequest: hand(({ request }) => ({ type: 'agent.request', request })),
    handSettled: hand(({ requestId }) => ({ type: 'agent.requestSettled', requestId })),
    handResult: hand((event) =>
      'error' in event
        ? { type: 'agent.turn.error', error: event.error }
        : { type: 'agent.turn.done', output: event.output },
    ),
    handRefusal: hand(refusalOf),
    refuseSteers: hand((_, texts: string[]) => texts.map(() => refusalOf({ type: 'steer' }))),
  },
} satisfies Implementations;
