import { randomUUID } from 'node:crypto';
import type {
  AgentEvent,
  AgentTurn,
  Ask,
  Files,
  ToolCall as HostCall,
  Part,
  ReinsError,
  Reply,
  ToolDefinition,
  ToolResult,
  TurnResult,
  Usage,
} from '../../machines/contract/index.js';
import { steersDropped, totalUsage } from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import { RpcError } from '../shared/json-rpc.js';
import { describeByKind } from './actions.js';
import { modelStopFailure, promptFailure, stopFailure } from './failures.js';
import { type Chunk, PromptReply, type ToolCall, type Update } from './frames.js';
import { modelChanged } from './models.js';
import type { Dialect, Extension } from './preset.js';
import { Steers } from './steers.js';
import { type Proposal, ToolCalls } from './tool-calls.js';
import { Messages, providerEvent, usageOf, withoutEditedFiles } from './translator.js';

const GO_ON = 'The user refused that tool call, and did not mean to interrupt you. Go on without it.';

/** What a turn needs of its connection. */
interface TurnContext {
  dialect: Dialect;
  files: Files;
  hostTools: readonly ToolDefinition[];
  /** Whether the agent waits for us before each model call. */
  isHeld: boolean;
  /** The model that the agent was given. */
  model: string | undefined;
  /** What the conversation had cost before, if that is known. */
  usdBefore: number | undefined;
  sendCancel(): Promise<void>;
}

/** One prompt, or work that the agent began itself, until the updates that trail its end are in. */
export class AcpTurn {
  readonly tools: ToolCalls;
  readonly steers = new Steers();
  readonly ended: Promise<void>;
  /** Whether no prompt began it, so that no reply will end it. */
  isUnprompted = false;
  /** Whether the agent stopped because it had finished. */
  endedWell = false;
  readonly #turn: AgentTurn;
  readonly #messages: Messages;
  readonly #context: TurnContext;
  #onEnd?: () => void;
  #cancelled?: Promise<void>;
  #working = true;
  #acted = false;
  #spoke = false;
  #hopeless?: ReinsError;
  #usage?: Usage;
  /** The usage in each of the agent's replies so far. */
  readonly #replyUsages: Usage[] = [];
  /** The latest denial since the last prompt. */
  #denial?: { reason?: string };
  #modelStop?: string;
  /** How the latest run ended, as far as the agent said so beside the protocol. */
  #ending: Pick<Extension, 'text' | 'failed'> = {};
  /** Where the agent is in its runs. It may make several for one prompt. */
  #run: 'first' | 'between' | 'later' | 'own' = 'first';
  /** The plan's limit that refused a model call, if one did. */
  #limit?: { resetsAt?: number };

  constructor(turn: AgentTurn, context: TurnContext) {
    const { dialect, hostTools, files } = context;
    this.#turn = turn;
    this.#context = context;
    this.ended = new Promise((resolve) => {
      this.#onEnd = resolve;
    });
    this.#messages = new Messages(dialect);
    this.tools = new ToolCalls(dialect.describe ?? describeByKind, hostTools, files);
  }

  /** Whether it has a budget, and the agent does not wait for that between model calls. */
  get outrunsBudget(): boolean {
    return this.#turn.beforeStep !== undefined && !this.#context.isHeld;
  }

  /** See `AgentTurn.whyRefused`. */
  get whyRefused(): AgentTurn['whyRefused'] {
    return this.#turn.whyRefused;
  }

  /** Resolves once its budgets have counted its last step. */
  async counted(): Promise<void> {
    await this.#turn.beforeStep?.();
  }

  /** Whether the next model call may go out. If not, the agent has been told to stop. */
  async beforeStep(): Promise<boolean> {
    const mayGoOn = (await this.#turn.beforeStep?.()) ?? true;
    if (!mayGoOn) await (this.isWorking ? this.cancel() : this.#context.sendCancel());
    return mayGoOn;
  }

  /** Whether an update continues a message or a tool call of this turn. */
  owns(update: Update): boolean {
    if ('toolCallId' in update)
      return update.sessionUpdate === 'tool_call_update' && this.tools.ids.has(update.toolCallId);
    return 'messageId' in update && this.#messages.nativeIds.has(update.messageId ?? '');
  }

  /** Whether the agent may still ask for anything. */
  get isWorking(): boolean {
    return this.#working;
  }

  get wasCancelled(): boolean {
    return this.#cancelled !== undefined;
  }

  /** Whether the agent had begun a further run when it replied. That one is then work of its own. */
  get isOvertaken(): boolean {
    return this.#run === 'own' || (this.endedWell && this.#run === 'later');
  }

  /** Publishes one of the turn's frames. `update` is undefined if it is none that we translate. */
  publish(update: Update | undefined, raw: JsonObject): void {
    const events = (update && this.#translate(update)) ?? [providerEvent(raw)];
    const own = events.find(({ type }) => type !== 'message.completed');
    if (own) own.raw = withoutEditedFiles(raw);
    this.emit(...events);
  }

  /** Publishes what the agent said beside the protocol. Usage there outranks the reply's, which omits sub-agents. */
  extend({ events, hopeless, extras, began, ended, stopReason, text, failed, replaced, whole }: Extension): void {
    this.#modelStop = stopReason ?? this.#modelStop;
    if (ended) this.#ending = { text, failed };
    if (whole) this.#messages.whole.add(whole);
    if (replaced) this.emit(...this.#messages.takeBack(replaced));
    if (ended) this.#run = 'between';
    else if (began && !this.#working) this.#run = 'own';
    else if (began && this.#run === 'between') this.#run = 'later';
    if (extras) this.tools.expect(extras);
    for (const event of events) {
      if (event.type === 'retry') this.emit(...this.#messages.discard());
      if (event.type === 'rate_limit' && event.data.status === 'rejected') this.#limit = event.data;
      if (event.type !== 'usage') this.emit(event);
      else {
        this.#usage = this.#usage ? totalUsage([this.#usage, event.data]) : event.data;
        this.emit({ ...event, data: this.#usage });
      }
    }
    this.#hopeless ??= hopeless;
    // A write fails only when the process is gone, and the connection reports that.
    if (hopeless) this.cancel().catch(() => {});
  }

  /** Takes a preload's word of where the prompt begins. */
  mark(params: unknown): void {
    const { mark } = (params ?? {}) as { mark?: unknown };
    if (typeof mark === 'string') this.#turn.mark?.(mark);
  }

  emit(...events: AgentEvent[]): void {
    for (const event of events) this.#turn.emit(event);
  }

  /** Takes the tool call in a request for permission. */
  propose(piece: ToolCall): Proposal {
    const { events, ...proposal } = this.tools.propose(piece);
    this.#acted = true;
    this.emit(...this.#messages.complete(), ...events);
    return proposal;
  }

  /** Runs a host tool and reports it. An agent's own report may lack the input, or reword the result. */
  async callTool(call: HostCall, run: (call: HostCall) => Promise<ToolResult>): Promise<ToolResult> {
    const { name, input } = call;
    const ids = this.tools.claim(name, input) ?? { toolCallId: randomUUID() };
    this.#acted = true;
    this.emit(...this.#messages.complete(), {
      type: 'tool.started',
      data: { ...ids, name, input, action: { type: 'tool' } },
    });
    const result = await run({ ...call, ...ids });
    this.emit({ type: 'tool.completed', data: { ...ids, name, output: result.text, isError: result.isError } });
    return result;
  }

  /** Raises a request. An agent that heard of a cancel only in the reply would go on to call its model. */
  ask(ask: Ask | Promise<Ask>, reply: (reply: Reply) => Promise<void>): () => void {
    this.#acted = true;
    return this.#turn.ask(ask, async (decision) => {
      if (decision.type === 'deny') this.#denial = decision;
      await Promise.all([decision.type === 'cancel' && this.cancel(), reply(decision)]);
    });
  }

  /** Tells the agent to stop, once, unless it has. */
  async cancel(): Promise<void> {
    if (this.isWorking) this.#cancelled ??= this.#context.sendCancel();
    await this.#cancelled;
  }

  /** Takes the agent's reply, and gives what it has yet to hear, such as steers. If there is any, the turn goes on. */
  replied(answer: unknown): Part[] {
    const { stopReason, usage } = PromptReply.safeParse(answer).data ?? {};
    if (usage) this.#replyUsages.push(usageOf(usage));
    if (stopReason === 'cancelled') this.emit(...this.tools.abandon());
    this.endedWell = !this.#cancelled && stopReason === 'end_turn';
    // Some agents have no way to refuse a call but to stop.
    const denial = !this.#cancelled && stopReason === 'cancelled' && this.#denial;
    this.#denial = undefined;
    const missed = this.endedWell || denial ? this.steers.missed.splice(0) : [];
    if (denial) missed.unshift({ type: 'text', text: denial.reason ? `${GO_ON} The reason: ${denial.reason}` : GO_ON });
    this.#working = missed.length > 0;
    if (this.#working) this.isUnprompted = false;
    return missed;
  }

  /** Publishes what the reply or the refusal completes, and says how the turn ended. */
  conclude(answer: unknown, totalUsd = 0): TurnResult {
    const { dialect, model, usdBefore = totalUsd } = this.#context;
    const { text, failed } = this.#ending;
    const costUsd = totalUsd - usdBefore;
    const { stopReason = 'none' } = PromptReply.safeParse(answer).data ?? {};
    const error =
      (stopReason === 'cancelled' ? undefined : failed?.with({ uncertain: this.#acted })) ??
      (answer instanceof RpcError ? promptFailure(answer, dialect, this.#acted, this.#limit) : undefined);
    if (error) {
      this.emit(...this.#messages.discard());
      return { status: 'failed', error, text };
    }
    this.emit(...this.#messages.complete());
    const substitute = model && dialect.substituteIn?.(answer, model);
    if (substitute) this.emit(modelChanged(dialect, model, substitute));
    if (this.#replyUsages.length > 0 && !this.#usage)
      this.emit({ type: 'usage', data: { ...totalUsage(this.#replyUsages), ...(costUsd > 0 && { costUsd }) } });
    if (stopReason === 'cancelled') {
      const hopeless = this.#hopeless?.with({ uncertain: this.#acted });
      return hopeless ? { status: 'failed', error: hopeless } : { status: 'aborted' };
    }
    if (stopReason !== 'end_turn')
      return { status: 'failed', error: stopFailure(stopReason, dialect, this.#acted), text };
    const stopped = modelStopFailure(this.#modelStop, dialect, this.#acted);
    if (stopped) return { status: 'failed', error: stopped, text };
    if (this.#spoke || this.#acted || !dialect.hidesEmptyAnswers) return { status: 'completed', text };
    const cause = `${dialect.label} got no answer from its model, which may have blocked the prompt`;
    return { status: 'failed', error: dialect.failure('agent_error', cause) };
  }

  end(result: TurnResult): void {
    if (this.steers.missed.length > 0) this.emit(steersDropped(this.steers.missed.length));
    this.#turn.end(result);
    this.#onEnd?.();
  }

  #translate(update: Update): AgentEvent[] | undefined {
    if ('toolCallId' in update) {
      if (this.owns(update) && !this.tools.isOpen(update.toolCallId)) return undefined;
      this.#acted = true;
      const before = this.owns(update) ? [] : this.#messages.complete();
      return [...before, ...this.tools.update(update, this.#cancelled !== undefined)];
    }
    return update.sessionUpdate === 'usage_update' ? undefined : this.#addChunk(update);
  }

  #addChunk(chunk: Chunk): AgentEvent[] {
    this.#spoke ||= chunk.sessionUpdate === 'agent_message_chunk';
    return this.#messages.add(chunk);
  }
}
