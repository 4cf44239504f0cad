import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import {
  type AgentTurn,
  type Ask,
  type PermissionMode,
  type Reply,
  steersDropped,
  type TurnResult,
} from '../../machines/contract/index.js';
import { CUT_OFF } from '../shared/failures.js';
import type { JsonObject } from '../shared/json-lines.js';
import { type Client, route } from './client.js';
import { failure, turnFailure } from './failures.js';
import { dataOf, type Ending, type Frame } from './frames.js';
import type { ToolCalls } from './tool-calls.js';
import { type SessionContext, Translator } from './translator.js';

const Receipt = dataOf(z.object({ time: z.object({ created: z.number() }) }));

/** A prompt or a steer. `queue` holds it until the model has given its answer, and `steer` until the next step. */
interface Input {
  id: string;
  text: string;
  files?: { uri: string }[];
  delivery: 'steer' | 'queue';
}

/** One turn: what it has put in the inbox, and the events of its frames. */
export class OpencodeTurn {
  /** How far its prompt has come. Work that opencode began has none, and runs from the start. */
  phase: 'sent' | 'enqueued' | 'running';
  readonly #turn: AgentTurn;
  readonly #client: Client;
  readonly #path: string;
  readonly #translator: Translator;
  readonly #undelivered = new Map<string, Input>();
  #since?: number;
  /** The latest request to the inbox. It never rejects. */
  #sending?: Promise<unknown>;
  #admit?: () => void;
  #cancelled = false;

  /** `begunAt` is the time at which opencode began the work by itself. */
  constructor(turn: AgentTurn, client: Client, context: SessionContext, begunAt?: number) {
    this.phase = begunAt === undefined ? 'sent' : 'running';
    this.#turn = turn;
    this.#client = client;
    this.#path = route`/session/${context.sessionID}`;
    this.#translator = new Translator(context, begunAt === undefined ? (turn.model ?? context.model) : undefined);
    this.#since = begunAt;
  }

  get calls(): ToolCalls {
    return this.#translator.calls;
  }

  get permissions(): PermissionMode {
    return this.#turn.permissions;
  }

  /** See `AgentTurn.beforeStep`. */
  async beforeStep(): Promise<boolean> {
    return (await this.#turn.beforeStep?.()) ?? true;
  }

  get hasUndelivered(): boolean {
    return this.#undelivered.size > 0;
  }

  /** Whether the model has given its answer, and nothing of this turn is left for it. */
  get answered(): boolean {
    return this.#translator.finish === 'stop' && !this.hasUndelivered;
  }

  /**
   * Sends the prompt, and resolves once it runs or has failed to: the server's answer says only that it is stored.
   * `behind` other work, which may take long, that has to do.
   */
  start(behind: boolean): Promise<void> {
    const { prompt, parts } = this.#turn;
    const files = parts.flatMap((part) =>
      part.type === 'image' ? { uri: `data:${part.mediaType};base64,${part.data}` } : [],
    );
    return new Promise((resolve, reject) => {
      this.#admit = resolve;
      const sent = this.#send({ id: newId(), text: prompt, files, delivery: behind ? 'queue' : 'steer' }, !behind);
      sent.then(() => behind && resolve(), reject);
    });
  }

  /** A steer wakes nothing by itself, or one that crossed a failure or a cancel would run outside the turn. */
  steer(text: string): Promise<void> {
    return this.#send({ id: newId(), text, delivery: this.phase === 'running' ? 'steer' : 'queue' }, false);
  }

  /** Whether an item of the inbox is this turn's. */
  sent(inboxID: string): boolean {
    return this.#undelivered.has(inboxID);
  }

  /** Notes that an item of this turn has reached the model. */
  delivered(inboxID: string): void {
    this.#undelivered.delete(inboxID);
    this.#translator.noteInput();
    this.phase = 'running';
    this.#admit?.();
  }

  /** Starts an execution for what the last one left in the inbox. Gives the turn's result if there will be none. */
  async proceed(): Promise<TurnResult | undefined> {
    await this.#sending;
    const [next] = this.#undelivered.values();
    if (this.#cancelled) return { status: 'aborted' };
    if (!next) return this.completed();
    try {
      // An id that the inbox has already is not stored again.
      await this.#send(next, true);
      return undefined;
    } catch (error) {
      return { status: 'failed', error: (await this.#client.explain(error)).with({ uncertain: true }) };
    }
  }

  /** Publishes one of the turn's frames. */
  publish(frame: Frame | undefined, raw: JsonObject): void {
    for (const event of this.#translator.translate(frame, raw)) this.#turn.emit(event);
  }

  /** Raises a request of one of the turn's sessions. */
  ask(sessionID: string, ask: Ask, reply: (reply: Reply, byRule?: boolean) => Promise<void>): () => void {
    return this.#turn.ask({ ...ask, ...this.#translator.attributionOf(sessionID) }, reply);
  }

  /** Prepares for the turn's frames to come again. Gives the time of its first, unless the server has none. */
  async rewind(): Promise<number | undefined> {
    this.#translator.noteGap();
    await this.#sending;
    if (this.#since !== undefined && this.phase === 'sent') this.phase = 'enqueued';
    return this.#since;
  }

  /** Interrupts the turn, its command and its sub-agents. */
  async cancel(): Promise<void> {
    this.#cancelled = true;
    await this.#sending;
    await this.#client.call('POST', `${this.#path}/interrupt`);
  }

  completed(): TurnResult {
    return this.#ifCutOff() ?? { status: 'completed', text: this.#translator.answer || undefined };
  }

  /** What the end of an execution means for this turn. */
  resultOf({ type, data }: Ending): TurnResult {
    const { acted } = this.calls;
    if (type === 'session.execution.succeeded') return this.completed();
    if (type === 'session.execution.failed') {
      const error = turnFailure(data.error, acted);
      // opencode has no class for an answer that it has given up continuing.
      return (error.code === 'agent_error' && this.#ifCutOff()) || { status: 'failed', error };
    }
    if (this.#cancelled) return { status: 'aborted' };
    return { status: 'failed', error: failure('agent_error', 'opencode stopped the turn', { uncertain: acted }) };
  }

  /** Ends the turn, at once unless it has something to take out of the inbox, where the next execution would find it. */
  async end(result: TurnResult): Promise<void> {
    if (this.hasUndelivered) {
      await this.#sending;
      const ids = [...this.#undelivered.keys()];
      // Whatever stays is removed before the next prompt.
      await Promise.allSettled(ids.map((id) => this.#client.call('DELETE', this.#path + route`/inbox/${id}`)));
      const steers = ids.length - (this.phase === 'running' ? 0 : 1);
      if (steers > 0) this.#turn.emit(steersDropped(steers));
    }
    this.#turn.end(result);
    this.#admit?.();
  }

  #ifCutOff(): TurnResult | undefined {
    const { answer: text, finish } = this.#translator;
    if (finish !== 'length') return undefined;
    return { status: 'failed', text, error: failure('agent_limit', CUT_OFF, { uncertain: this.calls.acted }) };
  }

  #send(input: Input, resume: boolean): Promise<void> {
    const isNew = !this.sent(input.id);
    this.#undelivered.set(input.id, input);
    const sent = this.#client.read(Receipt, 'POST', `${this.#path}/prompt`, { ...input, resume }).then(
      ({ time }) => {
        // A branch gives its messages new ids, and keeps their times.
        if (this.#since === undefined) this.#turn.mark?.(String(time.created));
        this.#since ??= time.created;
      },
      (error: unknown) => {
        if (isNew) this.#undelivered.delete(input.id);
        throw error;
      },
    );
    this.#sending = Promise.allSettled([this.#sending, sent]);
    return sent;
  }
}

function newId(): string {
  return `msg_${randomUUID().replaceAll('-', '')}`;
}
