import type { AnyActorRef, AnyActorScope } from 'xstate';
import { type ActorReport, NO_USAGE, totalUsage } from '../../machines/index.js';
import { isTerminal, type ReinsEvent, type Turn, type Usage } from '../index.js';
import { scopes } from './workflow-scope.js';

/** Reads a session's events for an actor. It emits each, and reports to the chart only those that the chart acts on. */
export class Follower {
  /** The turn that the actor's `run` waits for. */
  turn?: Turn;
  /** The latest event. */
  last?: ReinsEvent;
  readonly #self: AnyActorRef;
  readonly #emit: AnyActorScope['emit'];
  /** That of the turns that have ended, and of the others by id. */
  #used = NO_USAGE;
  readonly #using = new Map<string | null, Usage>();
  /** The requests that have been opened in these events and not settled. */
  readonly #open = new Set<string>();
  #runningId?: string | null;
  #reading: Promise<void> = Promise.resolve();

  constructor(self: AnyActorRef, emit: AnyActorScope['emit']) {
    this.#self = self;
    this.#emit = emit;
  }

  /** Resolves when every stream so far has ended. */
  get idle(): Promise<void> {
    return this.#reading;
  }

  /** Tells the chart something, unless the actor has ended. */
  report(event: ActorReport): void {
    if (this.#self.getSnapshot().status === 'active') this.#self.send(event);
  }

  /** Takes the turn that `run` now waits for. A session's events may have shown its start already. */
  attach(turn: Turn): void {
    this.turn = turn;
    this.report({ type: 'turn.attached' });
    if (this.#runningId === turn.id) this.report({ type: 'turn.started', turnId: turn.id });
  }

  /**
   * Reads a stream once the earlier ones have ended, and counts from `usedBefore` if that is given. A stream fails only
   * together with the call that the chart waits for, which then has the error.
   */
  follow(open: () => AsyncIterable<ReinsEvent>, usedBefore?: Usage): void {
    const read = async (): Promise<void> => {
      if (usedBefore) this.#using.clear();
      this.#used = usedBefore ?? this.#used;
      for await (const event of open()) {
        const backlog = scopes.get(this.#self.system)?.backlog;
        if (backlog) await backlog.reached(event.at);
        if (this.#self.getSnapshot().status !== 'active') return;
        this.last = event;
        this.#take(event);
        this.#emit(event);
      }
    };
    this.#reading = this.#reading.then(read).catch(() => {});
  }

  #take(event: ReinsEvent): void {
    const { seq, turnId } = event;
    if (event.type === 'usage') {
      this.#using.set(turnId, event.data);
      this.#reportUsage();
    } else if (event.type === 'request.created') {
      this.#open.add(event.data.id);
      this.report({ type: 'request.opened', seq, request: event.data });
    } else if (event.type === 'request.resolved' || event.type === 'request.expired') this.#settle(seq, event.data.id);
    else if (event.type === 'turn.started' || event.type === 'turn.resumed') {
      // The store settles parked requests as a new turn begins, with no event of their own.
      for (const id of this.#open) this.#settle(seq, id);
      this.#runningId = turnId;
      if (turnId === this.turn?.id) this.report({ type: 'turn.started', turnId });
    } else if (isTerminal(event)) {
      this.#runningId = undefined;
      this.#using.delete(turnId);
      this.#used = totalUsage([this.#used, event.data.usage]);
      this.#reportUsage();
      if (turnId === this.turn?.id) this.report({ type: 'turn.ended' });
    }
  }

  #settle(seq: number, requestId: string): void {
    this.#open.delete(requestId);
    this.report({ type: 'request.settled', seq, requestId });
  }

  #reportUsage(): void {
    this.report({ type: 'usage', usage: totalUsage([this.#used, ...this.#using.values()]) });
  }
}
