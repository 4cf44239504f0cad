import type { ActorLogic, AnyActorRef, Snapshot } from 'xstate';
import type { ActorInput, ActorMemory, QueuedPrompt, TurnCommand } from '../../machines/index.js';
import { sessionActorMachine } from '../../machines/index.js';
import type {
  Prompt,
  ReinsEvent,
  RunResult,
  Session,
  SessionOptions,
  TurnOptions,
  Usage,
  WorkflowStep,
} from '../index.js';
import { ReinsError } from '../index.js';
import type { ClusterSession } from '../temporal/index.js';
import { agentLogic, type Host, runtimeOf, stepOf, type WorkParts } from './agent-logic.js';
import type { AgentActorContext } from './from-turn.js';
import { isStorable, type NamedSchemas, withSchema, withSchemaName } from './named-schemas.js';
import { type AgentActorEvent, TurnWork, turnEffects } from './turn-work.js';

/** What a user's machine can tell a session. Prompts run one after another, and `close` lets them finish unless forced. */
export type SessionCommand =
  | TurnCommand
  | ({ type: 'send'; prompt: Prompt } & Omit<TurnOptions, 'signal' | 'whenBusy'>)
  | { type: 'close'; force?: boolean | undefined };

/** What a session's actor sends to its parent, and emits. Each prompt gets one of the two results. */
export type SessionActorEvent<Output = unknown> =
  | AgentActorEvent
  | { type: 'agent.turn.done'; actorId: string; output: RunResult<Output> }
  | { type: 'agent.turn.error'; actorId: string; error: ReinsError };

/** Where a session stands. */
export type SessionActorState =
  'opening' | 'blocked' | { open: 'idle' | { busy: 'queued' | 'running' | 'cancelling' } } | 'closing' | 'closed';

/** The snapshot of a session's actor. */
export type SessionActorSnapshot = Snapshot<{ sessionId: string; usage: Usage }> & {
  value: SessionActorState;
  context: AgentActorContext;
  matches(state: SessionActorState | 'open' | { open: 'busy' }): boolean;
};

/** The input of a session's actor. `Name` is the agent in its defaults. Without one, the input must name an agent. */
export type SessionActorInput<Name extends string = never> =
  ([Name] extends [never] ? never : Partial<SessionOptions<Name>> | undefined) | SessionOptions;

/** What the defaults of `fromSession` can have beside a session's options. */
export interface SessionActorDefaults {
  /**
   * The zod or other Standard Schemas that its prompts have as `output`, under names of your choice. A workflow stores
   * only the name, and refuses a prompt with any other such schema. Plain JSON Schema needs no name, and nor does a zod
   * schema with no refinement, transform or default. Default: none.
   */
  schemas?: Record<string, NonNullable<TurnOptions['output']>> | undefined;
}

/** What `fromSession` makes. */
export type SessionActorLogic<Name extends string = never> = ActorLogic<
  SessionActorSnapshot,
  SessionCommand,
  SessionActorInput<Name>,
  AnyActorRef['system'],
  ReinsEvent | SessionActorEvent
>;

const chart = sessionActorMachine.provide({
  actions: turnEffects.actions,
  actors: {
    ...turnEffects.actors,
    open: stepOf<SessionWork, void>((work) => work.open()),
    close: stepOf<SessionWork, void>((work) => work.close()),
  },
});

/**
 * Actor logic for a conversation of several turns. It ends when its session closes, and fails if that cannot start or
 * is retired. Leaving the state that invokes it cancels its turn and closes the session.
 *
 * @example
 * ```ts
 * import { fromSession } from 'agent-reins/actors';
 * import { sendTo, setup } from 'xstate';
 *
 * const machine = setup({ actors: { pair: fromSession(runtime, { agent: 'coder' }) } }).createMachine({
 *   invoke: { id: 'pair', src: 'pair' },
 *   entry: sendTo('pair', { type: 'send', prompt: 'Read the parser' }),
 *   on: { 'agent.turn.done': { actions: sendTo('pair', { type: 'close' }) } },
 * });
 * ```
 */
export function fromSession<Name extends string = string>(
  host: Host,
  defaults: SessionOptions<Name> & SessionActorDefaults,
): SessionActorLogic<Name>;
/** With no `agent` in the defaults, the input must name one. */
export function fromSession(
  host: Host,
  defaults?: Partial<SessionOptions> & SessionActorDefaults & { agent?: undefined },
): SessionActorLogic;
export function fromSession(host: Host, { schemas = {}, ...defaults }: SessionActorDefaults = {}): unknown {
  return agentLogic('session', chart, defaults, (parts) => new SessionWork(host, parts, schemas));
}

class SessionWork extends TurnWork {
  readonly input: ActorInput;
  readonly #schemas: NamedSchemas;
  #session?: Session | ClusterSession;
  /** Whether a read of the session's events waits for the one before it to end. */
  #willFollow = false;
  #stream?: AsyncIterableIterator<ReinsEvent>;

  constructor(host: Host, parts: WorkParts, schemas: NamedSchemas) {
    super(host, parts);
    this.#schemas = schemas;
    const { invocation, memory } = parts;
    this.input = { sessionId: (invocation.plain('id') as string) ?? invocation.key, turnId: invocation.key, memory };
  }

  /** The first stands for the session itself, which must not be pruned between turns. */
  get steps(): WorkflowStep[] {
    const { sessionId } = this.input;
    return [this.input, ...this.context.queue].map(({ turnId }) => ({ sessionId, turnId }));
  }

  override memory(): Partial<ActorMemory> {
    const { queue, sent, closes } = this.context;
    return { ...super.memory(), queue: queue.map((queued) => withSchemaName(queued, this.#schemas)), sent, closes };
  }

  async open(): Promise<void> {
    const opening = this.#open().then((session) => {
      this.#session = session;
    });
    this.busy = opening.catch(() => {});
    await opening;
    this.#follow();
  }

  async run(): Promise<RunResult> {
    const queued = this.context.queue[0] ?? ({} as QueuedPrompt);
    const { turnId, prompt } = queued;
    const session = this.#opened;
    this.cancel = new AbortController();
    if (this.context.cancelled) this.cancel.abort();
    const onTurn = (turn: NonNullable<typeof this.follower.turn>): void => {
      this.follower.attach(turn);
      this.#follow();
    };
    return this.seeThrough({ sessionId: session.id, turnId }, undefined, async (manner) => {
      const mayRun = !this.invocation.isInWorkflow || isStorable(queued, this.#schemas);
      const options = mayRun && withSchema(queued, this.#schemas);
      if (options) return session.run(prompt as Prompt, { ...manner, ...options, id: turnId, onTurn });
      // It may have begun before a restart.
      await runtimeOf(this.host).cancelRun(session.id, turnId);
      throw new ReinsError(
        'invalid_options',
        `The "output" of a prompt for "${this.invocation.self.id}" cannot be stored, so a restart would lose it. ` +
          'Name it in the defaults, as in fromSession(runtime, { schemas: { Plan } }), and keep that name.',
      );
    });
  }

  async close(): Promise<void> {
    this.cancel.abort();
    await this.busy;
    await this.#session?.close({ force: true });
    await this.#cancelPrompts();
    await this.follower.idle;
    const { last } = this.follower;
    if (last?.type === 'session.retired') throw retired(last.sessionId, ReinsError.fromJSON(last.data.error));
  }

  /** The session of a cluster may stay open and quiet, and its stream would then poll the store for good. */
  override live(): () => void {
    const end = super.live();
    return () => {
      end();
      this.#stream?.return?.().catch(() => {});
    };
  }

  protected async cleanUp(): Promise<void> {
    const isCancelled = this.invocation.parting === 'cancel';
    // A cluster's turn goes on while its workflow is suspended.
    if (isCancelled || this.#isLocal) await this.#session?.close({ force: true });
    if (isCancelled) await this.#cancelPrompts();
  }

  /** Closing the session ends neither a parked request nor a turn that another holder runs. */
  async #cancelPrompts(): Promise<void> {
    for (const { turnId } of this.context.queue) await runtimeOf(this.host).cancelRun(this.input.sessionId, turnId);
  }

  /** For the steps that the chart takes after `open`. */
  get #opened(): Session | ClusterSession {
    return this.#session as Session | ClusterSession;
  }

  get #isLocal(): boolean {
    return runtimeOf(this.host) === this.host;
  }

  async #open(): Promise<Session | ClusterSession> {
    const { host, invocation } = this;
    const { sessionId: id } = this.input;
    const options = invocation.options<SessionOptions>();
    const [stored] = invocation.isRestored ? await runtimeOf(host).listSessions({ id }) : [];
    if (!stored) {
      return host.startSession({ ...options, id }).catch(async (error: ReinsError) => {
        // The start that this actor asked for before its restart may have gone on, on a worker or in this runtime.
        const isLate = invocation.isRestored && error.code === 'conflict';
        if (isLate) await runtimeOf(host).holds(id);
        if (!isLate || (await runtimeOf(host).listSessions({ id })).length === 0) this.rethrow(error);
        return this.#open();
      });
    }
    if (stored.state === 'retired') throw retired(id);
    const { onRequest, auth, env, executable, model, permissions, timeouts, onResumeFailure, onUsageLimit } = options;
    const overrides = { onRequest, auth, env, executable, model, permissions, timeouts, onResumeFailure, onUsageLimit };
    // It has the rules that it started with, and takes no more while a worker holds it.
    const rules = stored.live ? undefined : options.rules;
    return host.openSession(id, { ...overrides, rules, storeConversation: options.storeConversation });
  }

  /** A cluster's stream ends whenever no worker holds the session, which its next turn changes. */
  #follow(): void {
    if (this.#willFollow) return;
    this.#willFollow = true;
    this.follower.follow(() => this.#events());
  }

  async *#events(): AsyncGenerator<ReinsEvent> {
    const { follower } = this;
    this.#willFollow = false;
    if (this.invocation.self.getSnapshot().status !== 'active') return;
    this.#stream = this.#opened.events({ after: follower.last?.seq ?? 0 });
    yield* this.#stream;
    if (this.#isLocal || follower.last?.type === 'session.retired') follower.report({ type: 'session.ended' });
  }
}

function retired(sessionId: string, cause?: ReinsError): ReinsError {
  const message = `Session "${sessionId}" is retired. ${cause?.message ?? 'Check the workspace before you go on.'}`;
  return new ReinsError('session_retired', message, { sessionId, uncertain: true, cause });
}
