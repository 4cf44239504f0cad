import { randomUUID } from 'node:crypto';
import {
  type AgentHost,
  type AgentTurn,
  ReinsError,
  steersDropped,
  type TurnResult,
} from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import type { Command, RpcChannel } from './channel.js';
import { promptRefused, turnFailure } from './failures.js';
import { type Frame, Queue, Receipt } from './frames.js';
import type { ModelName } from './model-name.js';
import { asText, promptCommand } from './prompt.js';
import { type Dialog, OpenDialogs } from './requests.js';
import { ToolCalls, type ToolNames } from './tool-calls.js';
import { Translator, warning } from './translator.js';

/** One prompt, from its command until Pi has settled. Retries and compactions on the way are runs of their own. */
export class PiTurn {
  readonly #turn: AgentTurn;
  readonly #channel: RpcChannel;
  readonly #tools: ToolCalls;
  readonly #translator: Translator;
  readonly #dialogs: OpenDialogs;
  readonly #usesAnswerTool: boolean;
  readonly #ended = new AbortController();
  /** While it is `draining`, Pi has settled and may still hold a steer. */
  #phase: 'sent' | 'running' | 'draining' | 'ended' = 'sent';
  #stopping?: Promise<void>;
  /** Pi's reply to the last steer, if there was one since its queue was last emptied. */
  #steered?: Promise<unknown>;
  /** How many steers were taken out of that queue unused. */
  #dropped = 0;

  constructor(turn: AgentTurn, channel: RpcChannel, model: ModelName, names: ToolNames, usesAnswerTool: boolean) {
    this.#usesAnswerTool = usesAnswerTool;
    this.#turn = turn;
    this.#channel = channel;
    this.#tools = new ToolCalls(names);
    this.#translator = new Translator(randomUUID(), model, this.#tools);
    this.#dialogs = new OpenDialogs(channel, turn, () => void this.stop().catch(ignore));
  }

  get isOver(): boolean {
    return this.#phase === 'ended';
  }

  /** Sends the prompt, and resolves once Pi has taken it. */
  async start(): Promise<void> {
    const reply = await this.#send(promptCommand(this.#turn, this.#usesAnswerTool));
    if (reply.success) return;
    await this.#drain();
    this.#close();
    throw promptRefused(reply.error);
  }

  /** Queues text for the model's next step. */
  async steer(text: string): Promise<void> {
    if (this.#phase === 'draining' || this.#phase === 'ended') {
      throw new ReinsError('turn_not_running', 'The turn ended before Pi took the steer. Send it as a new prompt.');
    }
    const replied = this.#channel.exchange({ type: 'steer', message: asText(text) });
    this.#steered = replied;
    const { success, data, error } = await replied;
    if (!success) throw promptRefused(error);
    if (isHandled(data)) throw promptRefused('an extension took the steer, so the model did not get it');
  }

  /** Raises a dialog as a request. False if the turn is over, or if `read` makes nothing of it. */
  ask(frame: Frame<'extension_ui_request'>, read: (calls: ToolCalls) => Dialog | undefined): boolean {
    const dialog = this.isOver ? undefined : read(this.#tools);
    if (dialog) this.#dialogs.open(frame, dialog);
    return dialog !== undefined;
  }

  /** Runs the call of a host tool that a dialog names, and answers with its result. False if it is not this turn's. */
  callHost({ id, placeholder = '' }: Frame<'extension_ui_request'>, host: Pick<AgentHost, 'callTool'>): boolean {
    const call = this.#phase === 'running' && this.#tools.find(placeholder);
    if (!call) return false;
    void host
      .callTool({ ...call, signal: this.#ended.signal })
      .then((result) => this.#channel.answer(id, { value: JSON.stringify(result) }))
      .catch(ignore);
    return true;
  }

  /** Publishes a frame. False if it is not this turn's: before its receipt, only a compaction to make room for it is. */
  publish(frame: Frame | undefined, raw: JsonObject): boolean {
    const preparing = this.#phase === 'sent' && frame?.type.startsWith('compaction_');
    if (this.#phase !== 'running' && !preparing) return false;
    for (const event of this.#translator.translate(frame, raw)) this.#turn.emit(event);
    if (frame?.type === 'agent_settled') this.#settle(this.#judge(frame.aborted ?? Boolean(this.#stopping)));
    return true;
  }

  /** See `AgentTurn.beforeStep`. */
  beforeStep(): Promise<boolean> | undefined {
    return this.#turn.beforeStep?.();
  }

  /** Aborts the turn, once. */
  stop(): Promise<void> {
    this.#stopping ??= this.#abort();
    return this.#stopping;
  }

  /** What is queued would outlive the abort and join the next turn. */
  async #abort(): Promise<void> {
    const cleared = this.#channel.request({ type: 'clear_queue' }).then((queue) => {
      this.#dropped += Queue.safeParse(queue).data?.steering.length ?? 0;
    });
    await Promise.all([cleared, this.#channel.request({ type: 'abort' })]);
  }

  #send(prompt: Command): Promise<Frame<'response'>> {
    this.#phase = 'sent';
    return this.#channel.exchange(prompt, (early) => this.#onReceipt(early));
  }

  #onReceipt({ success, data }: Frame<'response'>): void {
    if (!success) this.#phase = 'draining';
    else if (isHandled(data)) {
      this.#turn.emit(warning('prompt_handled', 'An extension took the prompt, so the model did not get it.'));
      this.#settle({ status: this.#stopping ? 'aborted' : 'completed' });
    } else {
      this.#phase = 'running';
      // A dialog can admit the turn before this receipt, and Pi may drop an abort that comes so early.
      if (this.#stopping) this.#abort().catch(ignore);
    }
  }

  /** After an abort in the wait before a retry, the last message still says `error`. */
  #judge(aborted: boolean): TurnResult {
    const { evidence } = this.#translator;
    const answer = this.#usesAnswerTool ? this.#tools.answer : undefined;
    const answered: TurnResult = {
      status: 'completed',
      ...(answer && { output: answer.value, text: JSON.stringify(answer.value) }),
    };
    // Our extension stops a run whose answer does not fit, and the runtime takes it from there.
    if (answer?.refused && !this.#stopping) return answered;
    if (aborted || evidence.stopReason === 'aborted') return { status: 'aborted' };
    if (evidence.stopReason === 'stop' || evidence.stopReason === 'toolUse') return answered;
    return { status: 'failed', error: turnFailure(evidence) };
  }

  #settle(result: TurnResult): void {
    if (!this.#steered) {
      this.#end(result);
      return;
    }
    this.#phase = 'draining';
    this.#followUp(result).catch((cause) =>
      this.#end({ status: 'failed', error: ReinsError.wrap(cause, 'protocol', 'A steer could not be followed up') }),
    );
  }

  /** Pi takes a steer even as it settles, and would keep it for the next prompt. Here it gets a run in its own turn. */
  async #followUp(result: TurnResult): Promise<void> {
    const left = await this.#drain();
    if (left.length === 0) return this.#end(result);
    if (this.#stopping || result.status !== 'completed') {
      this.#dropped += left.length;
      return this.#end(this.#stopping ? { status: 'aborted' } : result);
    }
    const { success, error } = await this.#send({ type: 'prompt', message: asText(left.join('\n\n')) });
    if (!success) await this.#followUp({ status: 'failed', error: promptRefused(error).with({ uncertain: true }) });
  }

  /** Takes back the steers that Pi has not used. */
  async #drain(): Promise<string[]> {
    if (!this.#steered) return [];
    await this.#steered;
    this.#steered = undefined;
    return Queue.parse(await this.#channel.request({ type: 'clear_queue' })).steering;
  }

  #end(result: TurnResult): void {
    if (this.#dropped > 0) this.#turn.emit(steersDropped(this.#dropped));
    this.#close();
    this.#turn.end(result);
  }

  #close(): void {
    this.#phase = 'ended';
    this.#ended.abort();
    this.#dialogs.dismissAll();
  }
}

function isHandled(receipt: unknown): boolean {
  return Receipt.safeParse(receipt).data?.disposition === 'handled';
}

/** A failed write means that the process is gone, which the connection reports. A failed abort runs into its deadline. */
function ignore(): void {}
