import { type Attributes, type Context, context, ROOT_CONTEXT, type UpDownCounter } from '@opentelemetry/api';
import { isTerminal, type ReinsEvent } from '../../../machines/contract/index.js';
import { isolate } from '../events/isolate.js';
import { instruments } from './instruments.js';
import { Operation } from './operation.js';
import { TurnTrace } from './turn-trace.js';

/** What spans say of their session. */
interface Traced {
  id: string;
  agent: string;
  kind: string;
  model?: string;
}

/** Makes spans and metrics of one session's events. While the session sleeps, it holds no span and no context. */
export class SessionTrace {
  readonly #session: Traced;
  readonly #monotonic: () => number;
  /** The context of whoever opened the session, until its first span. */
  #opener?: Context = context.active();
  /** The counter is kept, so that a session is never taken from one that it was not added to. */
  #awake?: { operation: Operation; counter: UpDownCounter };
  /** The callers' contexts of the turns that are not published yet, in order. */
  readonly #senders = new Map<string, Context>();
  readonly #turns = new Map<string, TurnTrace>();

  constructor(session: Traced, monotonic: () => number) {
    this.#monotonic = monotonic;
    this.#session = session;
  }

  /** Notes who is sending a turn. Its events are published after a shared commit, in another's context. */
  sending(turnId: string): void {
    this.#senders.delete(turnId);
    this.#senders.set(turnId, context.active());
  }

  /** Takes a published event. A span processor that throws does not disturb the session. */
  take(event: ReinsEvent): void {
    isolate(() => (event.turnId === null ? this.#takeOwn(event) : this.#takeOfTurn(event.turnId, event)));
  }

  get #labels(): Attributes {
    return { 'gen_ai.agent.name': this.#session.agent, 'gen_ai.provider.name': this.#session.kind };
  }

  #takeOwn(event: ReinsEvent): void {
    if (event.type === 'session.ready') this.#wake(event);
    else if (event.type === 'session.asleep') this.#rest(event);
    else if (event.type === 'session.closed' || event.type === 'session.retired') {
      for (const turn of this.#turns.values()) turn.leave(event.at);
      this.#turns.clear();
      this.#senders.clear();
      this.#rest(event, event.type === 'session.retired' ? event.data.error.code : undefined);
    }
  }

  #wake({ at, data }: ReinsEvent<'session.ready'>): void {
    if (this.#awake) return;
    const { id, agent } = this.#session;
    const attributes = { 'gen_ai.conversation.id': id, 'reins.session.resumed': data.resumed };
    const options = { attributes, monotonic: this.#monotonic };
    const operation = new Operation(`session ${agent}`, this.#opener ?? ROOT_CONTEXT, at, this.#labels, options);
    this.#opener = undefined;
    this.#awake = { operation, counter: instruments().awake };
    this.#awake.counter.add(1, operation.labels);
  }

  #rest({ at, type }: ReinsEvent, errorType?: string): void {
    const awake = this.#awake;
    this.#awake = undefined;
    awake?.counter.add(-1, awake.operation.labels);
    awake?.operation.end(at, errorType, undefined, { 'reins.session.end': type.slice('session.'.length) });
  }

  #takeOfTurn(id: string, event: ReinsEvent): void {
    // A turn that an earlier owner queued is first heard of as it starts or ends.
    const begins = event.type === 'turn.queued' || event.type === 'turn.started' || isTerminal(event);
    const turn = this.#turns.get(id) ?? (begins ? this.#begin(id, event) : undefined);
    if (isTerminal(event)) {
      this.#turns.delete(id);
      turn?.end(event);
    } else turn?.take(event);
  }

  #begin(id: string, event: ReinsEvent): TurnTrace {
    const { id: sessionId, agent, model: usual } = this.#session;
    const model = event.type === 'turn.queued' ? (event.data.model ?? usual) : undefined;
    const labels = {
      ...this.#labels,
      'gen_ai.operation.name': 'invoke_agent',
      ...(model && { 'gen_ai.request.model': model }),
    };
    const ids = { 'gen_ai.conversation.id': sessionId, 'reins.turn.id': id };
    const options = { attributes: ids, monotonic: this.#monotonic };
    const turn = new TurnTrace(
      new Operation(`invoke_agent ${agent}`, this.#senderOf(id), event.at, labels, options),
      ids,
    );
    this.#turns.set(id, turn);
    return turn;
  }

  /** Turns are published in order, so those that were sent before this one were refused, and are forgotten with it. */
  #senderOf(id: string): Context {
    const sender = this.#senders.get(id);
    if (!sender) return ROOT_CONTEXT;
    for (const sent of this.#senders.keys()) {
      this.#senders.delete(sent);
      if (sent === id) break;
    }
    return sender;
  }
}
