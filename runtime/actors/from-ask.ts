import { type ActorLogic, type AnyActorRef, fromPromise, type Snapshot } from 'xstate';
import { askActorMachine } from '../../machines/index.js';
import type { AskOptions, Request, Response, Runtime, WorkflowStep } from '../index.js';
import { agentLogic, type Host, runtimeOf, type Work, workOf } from './agent-logic.js';
import type { Invocation } from './invocation.js';

/** The input of an ask's actor. With no `questions`, the person approves or denies. */
export type AskActorInput = Pick<AskOptions, 'title' | 'body' | 'questions' | 'owner'>;

/** Where an ask stands. */
export type AskActorState = { active: 'posting' | 'waiting' } | 'answered';

/** The snapshot of an ask's actor. `requests` has its one request while that waits. */
export type AskActorSnapshot = Snapshot<Response> & {
  value: AskActorState;
  context: { requests: Request[] };
  matches(state: AskActorState | 'active'): boolean;
};

/** What `fromAsk` makes. It takes no event. */
export type AskActorLogic = ActorLogic<AskActorSnapshot, { type: never }, AskActorInput, AnyActorRef['system']>;

const chart = askActorMachine.provide({
  actors: { ask: fromPromise<Response, undefined>(async (scope) => workOf<AskWork>(scope).ask(scope.signal)) },
});

/**
 * Actor logic for a question to a person, with no agent behind it. It is listed and answered like any request, and ends
 * with the `Response`. Leaving the state that invokes it withdraws the request.
 *
 * @example
 * ```ts
 * import { fromAsk } from 'agent-reins/actors';
 * import { setup } from 'xstate';
 *
 * const machine = setup({ actors: { confirm: fromAsk(runtime) } }).createMachine({
 *   invoke: {
 *     src: 'confirm',
 *     input: { title: 'Go ahead?' },
 *     onDone: { actions: ({ event }) => console.log(event.output.type) },
 *   },
 * });
 * ```
 */
export function fromAsk(host: Host): AskActorLogic {
  return agentLogic('ask', chart, {}, ({ invocation }) => new AskWork(runtimeOf(host), invocation)) as AskActorLogic;
}

class AskWork implements Work {
  readonly #runtime: Runtime;
  readonly #invocation: Invocation;

  constructor(runtime: Runtime, invocation: Invocation) {
    this.#runtime = runtime;
    this.#invocation = invocation;
  }

  get steps(): [WorkflowStep] {
    return [{ sessionId: this.#invocation.key, turnId: 'ask' }];
  }

  /** `stopped` aborts when the actor is stopped. */
  async ask(stopped: AbortSignal): Promise<Response> {
    const invocation = this.#invocation;
    const { self, key } = invocation;
    const [cancel, suspend] = [new AbortController(), new AbortController()];
    stopped.addEventListener('abort', () => (invocation.parting === 'cancel' ? cancel : suspend).abort());
    // Outside a workflow nothing would come back for the response, so the request ends with this process.
    const id = invocation.isInWorkflow ? key : undefined;
    const options = { ...invocation.options<AskActorInput>(), id, signal: cancel.signal, suspend: suspend.signal };
    const { request, response } = await this.#runtime.ask(options);
    if (self.getSnapshot().status === 'active' && request.status === 'pending') self.send({ type: 'posted', request });
    return invocation.inOrder(this.steps[0], response);
  }
}
