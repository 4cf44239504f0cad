import { randomUUID } from 'node:crypto';
import type { AgentTurn, TurnResult } from '../../machines/adapter.js';
import type { JsonObject } from '../json-lines.js';
import { describeAction } from './actions.js';
import { type Dialog, OpenDialogs } from './dialogs.js';
import { promptRefused, turnFailure } from './failures.js';
import { type Frame, Receipt } from './frames.js';
import type { Place } from './paths.js';
import type { RpcChannel } from './rpc-channel.js';
import { Translator, warning } from './translator.js';

/** One prompt, from its command until Pi has settled. Retries and compactions on the way are runs of their own. */
export class PiTurn {
  readonly #turn: AgentTurn;
  readonly #channel: RpcChannel;
  readonly #translator: Translator;
  readonly #dialogs: OpenDialogs;
  #phase: 'sent' | 'running' | 'ended' = 'sent';
  #stopping?: Promise<void>;

  constructor(turn: AgentTurn, channel: RpcChannel, place: Place) {
    this.#turn = turn;
    this.#channel = channel;
    this.#translator = new Translator(randomUUID(), (tool, input) => describeAction(tool, input, place));
    this.#dialogs = new OpenDialogs(channel, turn, () => void this.stop().catch(ignore));
  }

  /** Sends the prompt, and resolves once Pi has taken it. */
  async start(): Promise<void> {
    const { prompt } = this.#turn;
    // Pi takes text for a command, a skill or a template only if its very first character is a slash.
    const message = prompt.startsWith('/') ? ` ${prompt}` : prompt;
    const reply = await this.#channel.exchange({ type: 'prompt', message }, (early) => this.#onReceipt(early));
    if (!reply.success) throw promptRefused(reply.error);
  }

  /** Raises a dialog as a request. False if the turn is over. */
  ask(frame: Frame<'extension_ui_request'>, dialog: Dialog): boolean {
    if (this.#phase === 'ended') return false;
    const { ask, change } = dialog;
    if (ask.kind === 'approval' && ask.toolCallId && change) this.#translator.expectChange(ask.toolCallId, change);
    this.#dialogs.open(frame, dialog);
    return true;
  }

  /** Publishes a frame. False if it is not this turn's: before its receipt, only a compaction to make room for it is. */
  publish(frame: Frame | undefined, raw: JsonObject): boolean {
    const preparing = this.#phase === 'sent' && frame?.type.startsWith('compaction_');
    if (this.#phase !== 'running' && !preparing) return false;
    for (const event of this.#translator.translate(frame, raw)) this.#turn.emit(event);
    if (frame?.type === 'agent_settled') this.#end(this.#judge(frame.aborted));
    return true;
  }

  /** Aborts the turn, once. */
  stop(): Promise<void> {
    this.#stopping ??= this.#abort();
    return this.#stopping;
  }

  /** What an extension has queued would outlive the abort and join the next turn. */
  async #abort(): Promise<void> {
    await Promise.all(['clear_queue', 'abort'].map((type) => this.#channel.request({ type })));
  }

  #onReceipt({ success, data }: Frame<'response'>): void {
    if (!success) this.#close();
    else if (Receipt.safeParse(data).data?.disposition === 'handled') {
      this.#turn.emit(warning('prompt_handled', 'An extension took the prompt, so the model did not get it.'));
      this.#end({ status: this.#stopping ? 'aborted' : 'completed' });
    } else {
      this.#phase = 'running';
      // A dialog can admit the turn before this receipt, and Pi may drop an abort that comes so early.
      if (this.#stopping) this.#abort().catch(ignore);
    }
  }

  /** After an abort in the wait before a retry, the last message still says `error`. */
  #judge(aborted: boolean): TurnResult {
    const { evidence } = this.#translator;
    if (aborted || evidence.stopReason === 'aborted') return { status: 'aborted' };
    if (evidence.stopReason === 'stop' || evidence.stopReason === 'toolUse') return { status: 'completed' };
    return { status: 'failed', error: turnFailure(evidence) };
  }

  #end(result: TurnResult): void {
    this.#close();
    this.#turn.end(result);
  }

  #close(): void {
    this.#phase = 'ended';
    this.#dialogs.dismissAll();
  }
}

/** If an abort fails, the turn's own deadline for a cancel ends the session. */
function ignore(): void {}
