import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { AgentTurn, TurnResult } from '../../machines/adapter.js';
import type { Ask, Reply } from '../../machines/requests.js';
import type { JsonObject } from '../json-lines.js';
import { type Client, route } from './client.js';
import { failure, turnFailure } from './failures.js';
import { dataOf, type Frame } from './frames.js';
import { storedFrames } from './stored-frames.js';
import type { ToolCalls } from './tool-calls.js';
import { Translator } from './translator.js';

const Receipt = dataOf(z.object({ time: z.object({ created: z.number() }) }));

/**
 * One prompt, from the inbox to the end of the execution that takes it. An execution has no id and may start without
 * a prompt of ours, so only what follows the delivery is this turn's.
 */
export class OpencodeTurn {
  readonly #id = `msg_${randomUUID().replaceAll('-', '')}`;
  readonly #turn: AgentTurn;
  readonly #client: Client;
  readonly #sessionID: string;
  readonly #translator: Translator;
  #phase: 'sent' | 'enqueued' | 'running' = 'sent';
  #receipt?: Promise<z.output<typeof Receipt>>;
  #admit?: () => void;
  #cancelled = false;

  constructor(turn: AgentTurn, client: Client, sessionID: string, cwd: string) {
    this.#turn = turn;
    this.#client = client;
    this.#sessionID = sessionID;
    this.#translator = new Translator(sessionID, cwd);
  }

  /** Whether the frames that come now are this turn's. */
  get running(): boolean {
    return this.#phase === 'running';
  }

  get calls(): ToolCalls {
    return this.#translator.calls;
  }

  /** Sends the prompt, and resolves once it runs or has failed to. The server's answer says only that it is stored. */
  start(): Promise<void> {
    const body = { id: this.#id, text: this.#turn.prompt };
    return new Promise((resolve, reject) => {
      this.#admit = resolve;
      this.#receipt = this.#client.read(Receipt, 'POST', route`/session/${this.#sessionID}/prompt`, body);
      this.#receipt.catch(reject);
    });
  }

  /** Follows the prompt's way through the inbox. Returns the turn's result, if this frame is its end. */
  track(frame: Frame): TurnResult | undefined {
    const { type, data } = frame;
    if (!('sessionID' in data) || data.sessionID !== this.#sessionID) return undefined;
    if ('inboxID' in data && data.inboxID === this.#id && !this.running) {
      this.#phase = type === 'session.inbox.delivered' ? 'running' : 'enqueued';
      if (this.running) this.#admit?.();
    }
    return this.#phase === 'sent' ? undefined : this.#judge(frame);
  }

  /** Publishes one of the turn's frames. */
  publish(frame: Frame | undefined, raw: JsonObject): void {
    for (const event of this.#translator.translate(frame, raw)) this.#turn.emit(event);
  }

  /** Raises a request on the turn. */
  ask(ask: Ask, reply: (reply: Reply) => Promise<void>): () => void {
    return this.#turn.ask(ask, reply);
  }

  /** The turn's frames so far, for when some were lost. */
  async recall(): Promise<JsonObject[]> {
    this.#translator.noteGap();
    const receipt = await this.#receipt?.catch(() => undefined);
    if (!receipt) return [];
    const enqueued = { type: 'session.inbox.enqueued', data: { sessionID: this.#sessionID, inboxID: this.#id } };
    return [enqueued, ...(await storedFrames(this.#client, this.#sessionID, receipt.time.created))];
  }

  /** Interrupts the turn, its command and its sub-agents. */
  async cancel(): Promise<void> {
    this.#cancelled = true;
    await this.#client.call('POST', route`/session/${this.#sessionID}/interrupt`);
  }

  end(result: TurnResult): void {
    this.#turn.end(result);
    this.#admit?.();
  }

  #judge({ type, data }: Frame): TurnResult | undefined {
    const { acted } = this.calls;
    switch (type) {
      case 'session.execution.succeeded':
        return this.running ? { status: 'completed', text: this.#translator.answer || undefined } : undefined;
      case 'session.execution.failed':
        return { status: 'failed', error: turnFailure(data.error, acted) };
      case 'session.execution.interrupted':
        if (this.#cancelled) return { status: 'aborted' };
        return { status: 'failed', error: failure('agent_error', 'opencode stopped the turn', { uncertain: acted }) };
      default:
        return undefined;
    }
  }
}
