import { type Actor, createActor, waitFor } from 'xstate';
import { waitMachine } from '../../../machines/charts/wait-machine.js';
import { type AgentEvent, type Clock, checkpointDelay, messageOf } from '../../../machines/contract/index.js';
import type { SessionAgent } from '../agent/session-agent.js';
import { Drivers } from '../async/drivers.js';

/** The spans of the turn that waits. See `Checkpoints`. */
interface Spans {
  readonly isOn: boolean;
  endSpan(signal: AbortSignal): Promise<void>;
  endUnusedSpan(): void;
  beginSpan(signal: AbortSignal, first: () => void): Promise<void>;
  shareSpan(): void;
  warn(code: string, message: string): void;
}

/** A request that the agent has no answer to. Its tool call has not begun to run. */
interface Asked {
  /** Until its answer is on the way. */
  needsPerson: boolean;
  toolCallId?: string;
}

/** What the agent of a turn has under way. */
interface Work {
  asked: Map<string, Asked>;
  openCalls: Set<string>;
  /** The tool calls that have ended since the latest checkpoint was begun. */
  endedCalls: Set<string>;
}

const drivers = new Drivers<Waits>();

const wiredWait = waitMachine.provide({
  actors: {
    pause: drivers.step((waits, signal) => waits.recordStart(signal)),
    resume: drivers.step((waits, signal) => waits.recordEnd(signal)),
  },
  actions: {
    endUnusedSpan: (scope) => drivers.of(scope).endUnusedSpan(),
    watchTools: (scope) => drivers.of(scope).watchTools(),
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
    this.watchTools();
  }

  /** Notes a request. If it gives a promise, nobody is to see the request before that resolves. */
  ask(id: string, needsPerson: boolean, toolCallId?: string): Promise<unknown> | undefined {
    if (!this.#spans.isOn) return undefined;
    this.#work.asked.set(id, { needsPerson, toolCallId });
    return needsPerson ? this.#begin(false) : undefined;
  }

  /** Notes a request for a person that comes before the agent's next prompt. */
  askUnprompted(id: string): void {
    if (!this.#spans.isOn) return;
    this.#work.asked.set(id, { needsPerson: true });
    void this.#begin(true);
  }

  /** Records the files of any wait, and then has the agent go on. Unless `goOn` rejects, it settles the request with this `id`, or else all. */
  resume(goOn: () => Promise<void>, id?: string): Promise<void> {
    return this.#spans.isOn ? this.#resume(goOn, id) : goOn();
  }

  /** The agent has stopped, and all its requests are over. */
  stop(): void {
    this.#active?.send({ type: 'stop' });
    this.#current = undefined;
  }

  recordStart(signal: AbortSignal): Promise<void> {
    this.#work.endedCalls.clear();
    return this.#spans.endSpan(signal);
  }

  async recordEnd(signal: AbortSignal): Promise<void> {
    const { endedCalls } = this.#work;
    const recorded = [...endedCalls];
    await this.#spans.beginSpan(signal, () => this.noteOtherWork());
    for (const id of recorded) endedCalls.delete(id);
  }

  endUnusedSpan(): void {
    this.#spans.endUnusedSpan();
  }

  watchTools(): void {
    const { openCalls, endedCalls } = this.#work;
    if (this.#active && this.#hasOther(endedCalls) && !this.#hasOther(openCalls))
      this.#active.send({ type: 'tools.ended' });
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

  get #active(): Actor<typeof waitMachine> | undefined {
    return this.#actor?.getSnapshot().status === 'active' ? this.#actor : undefined;
  }

  /** Begins a wait, or joins the one under way. Gives a promise while the files are recorded at its start. */
  #begin(isUnprompted: boolean): Promise<unknown> | undefined {
    if (this.#active) this.#active.send({ type: 'ask' });
    else {
      const { timeouts } = this.#agent.config.settings;
      // An answer or a prompt that waits for a checkpoint keeps half of its own time.
      const deadlineMs = Math.min(checkpointDelay(timeouts), timeouts.command / 2, timeouts.turnStart / 2);
      this.#actor = createActor(wiredWait, { input: { isUnprompted, deadlineMs }, clock: this.#clock });
      drivers.set(this.#actor, this);
      this.#actor.start();
    }
    return this.#leaving('pausing');
  }

  async #resume(goOn: () => Promise<void>, id?: string): Promise<void> {
    const work = this.#work;
    const answered = [...work.asked].filter(([each]) => id === undefined || each === id);
    for (const [each, asked] of answered) work.asked.set(each, { ...asked, needsPerson: false });
    this.#active?.send({ type: 'resume', isLast: ![...work.asked.values()].some(({ needsPerson }) => needsPerson) });
    await this.#leaving('resuming');
    for (const [each] of answered) work.asked.delete(each);
    try {
      await goOn();
    } catch (error) {
      // The request may be answered again.
      if (work === this.#current)
        await Promise.all(answered.map(([each, asked]) => this.ask(each, asked.needsPerson, asked.toolCallId)));
      throw error;
    }
  }

  #leaving(state: 'pausing' | 'resuming'): Promise<unknown> | undefined {
    const actor = this.#active;
    return actor?.getSnapshot().matches(state) ? waitFor(actor, (snapshot) => !snapshot.matches(state)) : undefined;
  }

  #hasOther(calls: Iterable<string>): boolean {
    const asked = new Set([...this.#work.asked.values()].map(({ toolCallId }) => toolCallId));
    return [...calls].some((id) => !asked.has(id));
  }
}
