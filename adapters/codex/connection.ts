import {
  type AgentHost,
  type AgentTurn,
  type Connection,
  type ModelInfo,
  ReinsError,
  type ToolCall,
  type ToolResult,
} from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import { JsonRpc, type RpcRequest } from '../shared/json-rpc.js';
import { Commands } from './commands.js';
import { ignoreLoss } from './failures.js';
import { type Address, addressOf, type Notice, parseNotice, parseRequest } from './frames.js';
import { RateLimits } from './rate-limits.js';
import { Model, pagesOf } from './replies.js';
import { refusalOf } from './requests.js';
import type { Screen } from './rule-hook.js';
import { SubAgentModels } from './sub-agent-models.js';
import { chooseSchema, type Thread } from './thread.js';
import { translateStray } from './translator.js';
import { CodexTurn } from './turn.js';
import { UsageMeter } from './usage-meter.js';

/** One app server with one thread and its sub-agents. It routes each frame to our turn or to the session. */
export class CodexConnection implements Connection {
  readonly rpc: JsonRpc;
  readonly #host: AgentHost;
  readonly #commands: Commands;
  readonly #subAgentModels: SubAgentModels;
  readonly #meter = new UsageMeter();
  readonly #limits = new RateLimits();
  #thread?: Thread;
  #turn?: CodexTurn;
  /** The input of the thread's last model call. */
  #contextTokens?: number;
  #lastExitReports = '';
  /** Set while a prompt waits for another turn to give way. */
  #givingWay?: Promise<unknown>;

  constructor(write: (line: string) => Promise<void>, host: AgentHost, background: boolean) {
    this.#host = host;
    this.rpc = new JsonRpc(write, {
      request: (request) => this.#inOrder(() => this.#serve(request)),
      notification: (_method, params, raw) => this.#inOrder(() => this.#notice(addressOf(params), raw)),
    });
    this.#commands = new Commands(this.rpc, background);
    this.#subAgentModels = new SubAgentModels(this.rpc);
  }

  /** Takes the thread that the start has loaded. */
  attach(thread: Thread): void {
    this.#thread = thread;
    this.#limits.utcOffset = thread.utcOffset;
  }

  async prompt(turn: AgentTurn): Promise<void> {
    // The prompt would join a run that an exit report began just before it. That gives way, and is begun again later.
    if (this.#turn?.open) {
      this.#commands.putBack(this.#lastExitReports);
      this.#givingWay = Promise.all([this.#turn.cancel(), this.#turn.ended]);
      await this.#givingWay;
      this.#givingWay = undefined;
    }
    this.#commands.takeUp();
    return this.#begin(turn).start();
  }

  async steer(text: string): Promise<void> {
    if (this.#givingWay) await this.#givingWay;
    await this.#turn?.steer(text);
  }

  async cancel(): Promise<void> {
    if (this.#givingWay) await this.#givingWay;
    await this.#turn?.cancel();
  }

  resolveModel(name = this.#thread?.model): string | undefined {
    return name;
  }

  async models(): Promise<ModelInfo[]> {
    const models = await pagesOf(this.rpc, 'model/list', {}, Model);
    return models.map(({ model: id, displayName: label, isDefault }) => ({ id, label, isDefault }));
  }

  hasBackgroundWork(): boolean {
    return this.#commands.kept.size > 0 || this.#commands.hasExitReports;
  }

  /** Runs a host tool as the call that Codex has announced. */
  async callTool(call: ToolCall): Promise<ToolResult> {
    const turn = this.#turn;
    let ids = turn?.claimCall(call.name, call.input);
    if (!ids) {
      // The call comes over HTTP and may overtake its announcement, which any reply then follows.
      await this.#roundTrip().catch(ignoreLoss);
      ids = turn?.claimCall(call.name, call.input);
    }
    return this.#host.callTool({ ...call, ...ids });
  }

  /** Puts a command to the rules before Codex runs it. */
  readonly screen: Screen = async (ask, runId, signal) => {
    // As a host tool's call does, it may overtake the news of its run.
    await this.#roundTrip().catch(ignoreLoss);
    return this.#turn?.open
      ? this.#turn.requests.screen(ask, runId, signal)
      : { type: 'deny', reason: 'No turn is running.' };
  };

  /** Fails all that waits for the process, which has ended. Returns the error as it stands for the session. */
  fail(ending: ReinsError): ReinsError {
    const error = this.#turn?.open ? ending.with({ uncertain: true }) : ending;
    this.rpc.fail(error);
    this.#turn?.fail(error);
    return error;
  }

  #begin(turn: AgentTurn): CodexTurn {
    this.#meter.reset();
    const shared = { rpc: this.rpc, host: this.#host, commands: this.#commands, limits: this.#limits };
    const thread = this.#thread as Thread;
    this.#turn = new CodexTurn(turn, { ...shared, thread }, chooseSchema(thread, turn, this.#contextTokens));
    void this.#turn.ended.then(() => this.#reportLateExits());
    return this.#turn;
  }

  /** For what ended during a turn. A prompt that is ready to follow that turn arrives within the round trip, and goes first. */
  #reportLateExits(): void {
    if (this.#commands.hasExitReports) this.#roundTrip().then(() => this.#reportExits(), ignoreLoss);
  }

  /** Resolves after all that Codex had sent before it. */
  #roundTrip(): Promise<unknown> {
    return this.rpc.request('thread/loaded/list', {});
  }

  /** Begins a turn in which the model hears of the commands that have ended in the background. */
  #reportExits(): void {
    if (!this.#commands.hasExitReports || this.#turn?.open || this.#givingWay) return;
    const turn = this.#host.beginTurn();
    this.#lastExitReports = this.#commands.takeExitReports();
    const toolOutput = { name: 'exec_command', output: this.#lastExitReports };
    this.#begin(turn)
      .startUnprompted({ input: [], toolOutput })
      .then((isSent) => {
        // A prompt that has come meanwhile has put them back.
        if (!isSent && !this.#givingWay) this.#commands.setAside(toolOutput.output);
      })
      .catch((cause) =>
        turn.end({ status: 'failed', error: ReinsError.wrap(cause, 'protocol', 'Codex began no turn') }),
      );
  }

  #inOrder(route: () => void): void {
    if (!this.#turn?.hold(route)) route();
  }

  #turnOf(address: Address): CodexTurn | undefined {
    return this.#turn?.open && this.#turn.has(address) ? this.#turn : undefined;
  }

  #notice(address: Address, raw: JsonObject): void {
    const notice = parseNotice(raw);
    const { threadId, turnId } = address;
    if (threadId === this.#thread?.id) this.#commands.notice(notice);
    else if (notice?.method === 'turn/started' && threadId && turnId) {
      if (this.#turn?.adopt(threadId, turnId)) this.#subAgentModels.read(threadId);
      // A sub-agent has started too late for its turn.
      else this.rpc.request('turn/interrupt', { threadId, turnId }).catch(ignoreLoss);
    }
    this.#subAgentModels.notice(notice);
    const model = this.#subAgentModels.of(threadId);
    const turn = this.#turnOf(address);
    const ofLimits = notice ? this.#limits.take(notice, raw) : [];
    if (this.#turn?.open) for (const event of ofLimits) this.#turn.emit(event);
    else for (const event of [...ofLimits, ...this.#limits.flush()]) this.#host.emit(event);
    if (turn && notice?.method === 'rawResponse/completed') {
      const { usage } = notice.params;
      const step = { model, cacheWriteTokens: usage.cacheWriteInputTokens };
      turn.emit({ type: 'usage', data: this.#meter.addStep(threadId, usage), step, raw });
    } else if (notice?.method === 'thread/tokenUsage/updated') {
      const { total, last } = notice.params.tokenUsage;
      if (threadId === this.#thread?.id) this.#contextTokens = last.inputTokens;
      // Codex does not tell a branch's first total, but repeats it when a call fails, is broken off or compacts.
      const isFirst = this.#host.resume && threadId === this.#thread?.id && !this.#meter.knows(threadId);
      const step = { model, cacheWriteTokens: last.cacheWriteInputTokens };
      if (!turn) this.#meter.skipTo(threadId, total);
      else if (isFirst && !turn.hasEndedCall) this.#meter.doubt(threadId, total, last);
      else {
        // Some calls leave no item, as when their tool is unknown.
        if (!turn.mayHaveRepeated) this.#meter.confirm();
        turn.emit({ type: 'usage', data: this.#meter.add(threadId, total, last), step, raw });
      }
    } else if (turn) {
      const confirmed = endsCall(notice) ? this.#meter.confirm() : undefined;
      if (confirmed) turn.emit({ type: 'usage', data: confirmed, step: { model } });
      turn.notice(notice, address, raw);
    } else for (const event of translateStray(notice, raw)) this.#host.emit(event);
    this.#reportExits();
  }

  #serve(request: RpcRequest): void {
    const known = parseRequest(request.raw);
    const address = addressOf(request.params);
    const turn = this.#turnOf(address);
    if (known && turn) {
      turn.requests.serve(known, address, request);
      return;
    }
    const refusal = known ? request.reply(refusalOf(known)) : request.refuse('The host does not support this request.');
    refusal.catch(ignoreLoss);
    (turn ?? this.#host).emit({ type: 'provider.event', data: { name: request.method }, raw: request.raw });
  }
}

/** Whether a notice proves that a model call has ended, though that may have had no output. */
function endsCall(notice: Notice | undefined): boolean {
  if (notice?.method === 'item/completed') return notice.params.item.type === 'contextCompaction';
  return notice?.method === 'turn/completed' && notice.params.turn.status === 'completed';
}
