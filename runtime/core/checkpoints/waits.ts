import { type Actor, createActor, waitFor } from 'xstate';
import { type WaitEvent, waitMachine } from '../../../machines/charts/wait-machine.js';
import { type AgentEvent, type Clock, checkpointDelay, messageOf } from '../../../machines/contract/index.js';
import type { SessionAgent } from '../agent/session-agent.js';
import { Drivers } from '../async/drivers.js';

/** The spans of the turn that waits. See `Checkpoints`. */
interface Spans {
  readonly isOn: boolean;
  endSpan(signal: AbortSignal): Promise<void>;
  beginSpan(signal: AbortSignal, first: () => void): Promise<void>;
  shareSpan(): void;
  warn(code: string, message: string): void;
}

/** What the agent of a turn has under way. */
interface Work {
  /** The requests that it has no answer to, by id. Their tool calls have not begun to run. */
  asked: Map<string, { needsPerson: boolean; toolCallId?: string }>;
  openCalls: Set<string>;
  /** The tool calls that have ended in this wait. */
  endedCalls: Set<string>;
}

const drivers = new Drivers<Waits>();

const wiredWait = waitMachine.provide({
  actors: {
    pause: drivers.step((waits, signal) => waits.recordStart(signal)),
    resume: drivers.step((waits, signal) => waits.recordEnd(signal)),
  },
  actions: {
    noteOtherWork: (scope) => drivers.of(scope).noteOtherWork(),
    giveUp: (scope) => drivers.of(scope).giveUp((scope.event as { error?: unknown }).error),
  },
});

/** A turn's waits for a person, in a session with checkpoints. `waitMachine` decides when the files are recorded. */
export class Waits {
  readonly #spans: Spans;
  readonly #agent: Readonly<Pick<SessionAgent, 'config'>>;
  readonly #clock: Clock;
  /** It is made at a turn's first need, so that a session at rest holds none. */
  #current?: Work;
  #actor?: Actor<typeof waitMachine>;

  constructor(spans: Spans, agent: Readonly<Pick<SessionAgent, 'config'>>, clock: Clock) {
    this.#spans = spans;
    this.#agent = agent;
    this.#clock = clock;
  }

  /** Takes each event of the agent's turn. */
  hear(event: AgentEvent): void {
    if (!this.#spans.isOn) return;
    if (event.type === 'tool.started') this.#work.openCalls.add(event.data.toolCallId);
    if (event.type !== 'tool.completed') return;
    this.#work.openCalls.delete(event.data.toolCallId);
    this.#work.endedCalls.add(event.data.toolCallId);
  }

  /** Notes a request. If it gives a promise, nobody is to see the request before that resolves. */
  ask(id: string, needsPerson: boolean, toolCallId?: string): Promise<unknown> | undefined {
    if (!this.#spans.isOn) return undefined;
    this.#work.asked.set(id, { needsPerson, toolCallId });
    this.#begin(this.#agent.config.options.onRequest !== undefined || this.#hasOther(this.#work.openCalls));
    const actor = this.#actor;
    if (!needsPerson || !actor?.getSnapshot().matches('pausing')) return undefined;
    return waitFor(actor, (snapshot) => !snapshot.matches('pausing'));
  }

  /** Ends any wait, and then has the agent go on. Unless `goOn` rejects, it settles the request with this `id`, or else all. */
  resume(goOn: () => Promise<void>, id?: string): Promise<void> {
    if (!this.#spans.isOn) return goOn();
    const actor = this.#tell('resume');
    const settled = id === undefined ? [...this.#work.asked.keys()] : [id];
    return Promise.resolve(actor && waitFor(actor, ({ status }) => status === 'done'))
      .then(goOn)
      .then(() => {
        for (const each of settled) this.#work.asked.delete(each);
      })
      .finally(() => this.#begin(true));
  }

  /** The agent has stopped, and all its requests are over. */
  stop(): void {
    this.#tell('stop');
    this.#current = undefined;
  }

  recordStart(signal: AbortSignal): Promise<void> {
    this.#work.endedCalls.clear();
    return this.#spans.endSpan(signal);
  }

  recordEnd(signal: AbortSignal): Promise<void> {
    return this.#spans.beginSpan(signal, () => this.noteOtherWork());
  }

  noteOtherWork(): void {
    if (this.#hasOther([...this.#work.openCalls, ...this.#work.endedCalls])) this.#spans.shareSpan();
  }

  giveUp(error: unknown): void {
    const why = error === undefined ? 'It took too long.' : messageOf(error);
    this.#spans.warn('checkpoint_failed', `The files could not be recorded around a request. ${why}`);
    this.#spans.shareSpan();
  }

  get #work(): Work {
    this.#current ??= { asked: new Map(), openCalls: new Set(), endedCalls: new Set() };
    return this.#current;
  }

  #begin(mayBeBrief: boolean): void {
    if (this.#actor?.getSnapshot().status === 'active') return;
    if (![...this.#work.asked.values()].some(({ needsPerson }) => needsPerson)) return;
    const { timeouts } = this.#agent.config.settings;
    // An answer or a prompt that waits for a checkpoint keeps half of its own time.
    const deadlineMs = Math.min(checkpointDelay(timeouts), timeouts.command / 2, timeouts.turnStart / 2);
    this.#actor = createActor(wiredWait, { input: { mayBeBrief, deadlineMs }, clock: this.#clock });
    drivers.set(this.#actor, this);
    this.#actor.start();
  }

  #hasOther(calls: Iterable<string>): boolean {
    const asked = new Set([...this.#work.asked.values()].map(({ toolCallId }) => toolCallId));
    return [...calls].some((id) => !asked.has(id));
  }

  #tell(type: WaitEvent['type']): Actor<typeof waitMachine> | undefined {
    const actor = this.#actor?.getSnapshot().status === 'active' ? this.#actor : undefined;
    actor?.send({ type });
    return actor;
  }
}
