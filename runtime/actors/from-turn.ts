import type { ActorLogic, AnyActorRef, Snapshot } from 'xstate';
import { type ActorInput, type TurnCommand, turnActorMachine } from '../../machines/index.js';
import type {
  Prompt,
  ReinsEvent,
  Request,
  ResultOptions,
  RunOptions,
  RunResult,
  Usage,
  WorkflowStep,
} from '../index.js';
import { agentLogic, type Host, type Runner, runtimeOf, type WorkParts } from './agent-logic.js';
import { type AgentActorEvent, TurnWork, turnEffects } from './turn-work.js';
import { shortened } from './workflow-scope.js';

/** The options of `run` that a turn's actor takes. It sees its turn through by itself. */
export type TurnActorOptions<Output = unknown, Name extends string = string> = Omit<
  RunOptions<Output, Name>,
  keyof Omit<ResultOptions, 'onInterrupted'>
>;

/** The input of a turn's actor. `Name` is the agent in its defaults. Without one, the input must name an agent. */
export type TurnActorInput<Output = unknown, Name extends string = never> = { prompt: Prompt } & (
  | ([Name] extends [never] ? never : Partial<TurnActorOptions<Output, Name>>)
  | TurnActorOptions<Output>
);

/** Where a turn stands. */
export type TurnActorState = { active: 'starting' | 'queued' | 'running' | 'cancelling' } | 'blocked' | 'completed';

/** What the actors of a turn and of a session show. */
export interface AgentActorContext {
  sessionId: string;
  /** The requests that wait for a response, oldest first. */
  requests: Request[];
  /** So far, and for a session in all its turns. */
  usage: Usage;
}

/** The snapshot of a turn's actor. */
export type TurnActorSnapshot<Output = unknown> = Snapshot<RunResult<Output>> & {
  value: TurnActorState;
  context: AgentActorContext & { turnId: string };
  matches(state: TurnActorState | 'active'): boolean;
};

/** What `fromTurn` makes. */
export type TurnActorLogic<Output = unknown, Name extends string = never> = ActorLogic<
  TurnActorSnapshot<Output>,
  TurnCommand,
  TurnActorInput<Output, Name>,
  AnyActorRef['system'],
  ReinsEvent | AgentActorEvent
>;

/** The longest id that `run` names a session after. */
const MAX_RUN_ID = 190;

const chart = turnActorMachine.provide(turnEffects);

/**
 * Actor logic for one turn. It ends with the result of `run`, or fails with its `ReinsError`. Leaving the state that
 * invokes it cancels the turn. A request that no `onRequest` takes waits, and goes to the parent as `agent.request`.
 *
 * @example
 * ```ts
 * import { fromTurn } from 'agent-reins/actors';
 * import { assign, setup } from 'xstate';
 * import { z } from 'zod';
 *
 * const plan = fromTurn(runtime, { agent: 'coder', output: z.object({ steps: z.array(z.string()) }) });
 * const machine = setup({ actors: { plan } }).createMachine({
 *   context: { steps: [] },
 *   invoke: {
 *     src: 'plan',
 *     input: { prompt: 'Plan the fix' },
 *     onDone: { actions: assign({ steps: ({ event }) => event.output.output.steps }) },
 *   },
 * });
 * ```
 */
export function fromTurn<Output = unknown, Name extends string = string>(
  host: Host,
  defaults: TurnActorOptions<Output, Name>,
): TurnActorLogic<Output, Name>;
/** With no `agent` in the defaults, each input must name one. */
export function fromTurn<Output = unknown>(
  host: Host,
  defaults?: Partial<TurnActorOptions<Output>> & { agent?: undefined },
): TurnActorLogic<Output>;
export function fromTurn(host: Host, defaults: Partial<TurnActorOptions> = {}): unknown {
  return agentLogic('turn', chart, defaults, (parts) => new OneTurn(host, parts));
}

class OneTurn extends TurnWork {
  readonly input: ActorInput;
  readonly steps: [WorkflowStep];

  constructor(host: Host, parts: WorkParts) {
    super(host, parts);
    const { invocation, memory } = parts;
    const [id, named] = [invocation.plain('id'), invocation.plain('sessionId')] as (string | undefined)[];
    const sessionId = named ?? (id === undefined ? invocation.key : `run-${shortened(id, MAX_RUN_ID)}`);
    this.steps = [{ sessionId, turnId: id ?? invocation.key }];
    this.input = { ...this.steps[0], memory };
  }

  async run(): Promise<RunResult> {
    const { prompt, signal, ...options } = this.invocation.options<RunOptions & { prompt: Prompt }>();
    const {
      follower,
      steps: [step],
    } = this;
    const host: Runner = this.host;
    const onTurn: ResultOptions['onTurn'] = (turn, usedBefore) => {
      follower.attach(turn);
      follower.follow(() => turn.events(), usedBefore);
    };
    const ids = { id: step.turnId, sessionId: step.sessionId };
    const result = this.seeThrough(step, signal, (manner) =>
      host.run(prompt, { whenAsked: 'wait', ...manner, ...options, ...ids, onTurn }),
    );
    // Listeners get the terminal event before the actor ends.
    return result.finally(() => follower.idle);
  }

  protected async cleanUp(): Promise<void> {
    if (this.cancel.signal.aborted) await runtimeOf(this.host).cancelRun(this.input.sessionId, this.input.turnId);
  }
}
