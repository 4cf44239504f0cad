import {
  type AgentHost,
  type AgentSettings,
  type AgentTurn,
  type Connection,
  type ModelInfo,
  type Part,
  ReinsError,
  type ToolCall,
  type ToolResult,
} from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import { JsonRpc, RpcError, type RpcRequest } from '../shared/json-rpc.js';
import { drain } from './drain.js';
import { ConfigUpdate, SessionUpdate, Withdrawal } from './frames.js';
import type { ModelSwitch } from './models.js';
import { TO_HOST } from './preload/names.js';
import type { Launch } from './preset.js';
import { blocksOf } from './prompt.js';
import { Requests } from './requests.js';
import { holdSteps, serveHeldStep } from './step-gate.js';
import { providerEvent } from './translator.js';
import { AcpTurn } from './turn.js';

/** A session that the agent has opened. */
interface AcpSession {
  sessionId: string;
  models: ModelSwitch;
  /** The model of a turn that names none. */
  model: string | undefined;
  takesImages: boolean;
}

/** One agent's process. It routes each frame to our turn, to a request of ours, or to the session. */
export class AcpConnection implements Connection {
  readonly rpc: JsonRpc;
  readonly steer?: (text: string) => Promise<void>;
  /** The way to continue a conversation that the agent advertises, if any. */
  resumeMethod?: string;
  /**
   * Set once this process may have more to say for a turn that has ended. Updates name no turn, so after the next prompt
   * nothing would tell that from the answer.
   */
  needsRestart = false;
  readonly #host: AgentHost;
  readonly #launch: Launch;
  readonly #settings: AgentSettings;
  readonly #requests: Requests;
  #session?: AcpSession;
  #turn?: AcpTurn;
  #lastTurn?: AcpTurn;
  #preamble: string | undefined;
  /** Whether the agent waits before each model call, as of the last prompt. */
  #isHeld = false;
  #notifications = 0;
  /** Whether the last turn's updates have gone on past its end. */
  #isTrailing = false;
  #hasAnswered: boolean;
  #textPieces = 0;
  #tasks = 0;
  /** What the conversation has cost. After a resume it is unknown until the agent says. */
  #totalUsd: number | undefined;

  constructor(write: (line: string) => Promise<void>, launch: Launch, settings: AgentSettings, host: AgentHost) {
    this.#host = host;
    this.#launch = launch;
    this.#settings = settings;
    this.#preamble = launch.preamble;
    this.#totalUsd = host.resume ? undefined : 0;
    this.#hasAnswered = host.resume !== undefined;
    if (launch.dialect.steers) this.steer = (text) => this.#steer(text);
    this.rpc = new JsonRpc(write, {
      request: (request) => this.#onRequest(request),
      notification: (method, params, raw) => this.#onNotification(method, params, raw),
    });
    this.#requests = new Requests(launch, settings, host.files, this.rpc);
  }

  get resumable(): boolean {
    return this.resumeMethod !== undefined;
  }

  /** Ends the start. Updates before this are dropped: they replay history, or echo our own settings. */
  async begin(session: AcpSession): Promise<void> {
    if (this.#host.resume && !this.#launch.dialect.repliesLast) await drain(() => this.#notifications);
    this.#session = session;
  }

  /** The protocol acknowledges no prompt, but a cancel that is written after it is read after it. */
  async prompt(given: AgentTurn): Promise<void> {
    const { models, model, takesImages } = this.#opened;
    if (!takesImages && given.parts.some(({ type }) => type === 'image'))
      throw new ReinsError('unsupported', `${this.#launch.dialect.label} takes no images. Send text alone.`);
    this.#launch.checkMode?.(given.permissions);
    await models.use(given.model ?? model);
    // The agent may have begun work of its own just before.
    while (this.#turn) await this.#turn.ended;
    await this.#outwaitLastTurn();
    this.#isHeld = await holdSteps(this.rpc, this.#launch.dialect, given);
    const preamble: Part[] = this.#preamble ? [{ type: 'text', text: this.#preamble }] : [];
    this.#preamble = undefined;
    this.#send(this.#open(given), [...preamble, ...given.parts]);
  }

  async cancel(): Promise<void> {
    await this.#turn?.cancel();
  }

  resolveModel(name = this.#opened.model): string | undefined {
    return name && (this.#launch.dialect.fullNameOf?.(name) ?? name);
  }

  async models(): Promise<ModelInfo[]> {
    return this.#opened.models.list();
  }

  isSavedOutput(path: string): boolean {
    return this.#launch.dialect.isOutputOf?.(this.#opened.sessionId, path) === true;
  }

  hasBackgroundWork(): boolean {
    return this.#tasks > 0;
  }

  /** Runs a call that reached the server of the host tools. */
  callTool(call: ToolCall): Promise<ToolResult> {
    const run = (named: ToolCall): Promise<ToolResult> => this.#host.callTool(named);
    return this.#turn?.callTool(call, run) ?? run(call);
  }

  /** At the end of its input alone, an agent may go on with its turn. */
  async close(): Promise<void> {
    const { closing } = this.#launch.dialect;
    const cancelled = this.cancel();
    this.#requests.cancelAll();
    await Promise.all([cancelled, closing && this.rpc.notify(closing, {})]);
  }

  get #opened(): AcpSession {
    return this.#session as AcpSession;
  }

  /** Serves where no restart has come between, as with an agent that cannot resume. */
  async #outwaitLastTurn(): Promise<void> {
    if (!this.#isTrailing) return;
    this.#isTrailing = !(await drain(() => this.#textPieces));
    if (!this.#isTrailing) return;
    const cause = `${this.#launch.dialect.label} is still sending text for its last turn, so the prompt was not sent`;
    throw new ReinsError('agent_error', `${cause}. Send it again later.`, { uncertain: false });
  }

  #open(given: AgentTurn): AcpTurn {
    const { sessionId, models } = this.#opened;
    const { sideChannel } = this.#launch;
    const turn = new AcpTurn(given, {
      dialect: this.#launch.dialect,
      files: this.#host.files,
      hostTools: this.#settings.tools,
      isHeld: this.#isHeld,
      model: models.current,
      usdBefore: this.#totalUsd,
      sendCancel: () => sideChannel?.cancel() ?? this.rpc.notify('session/cancel', { sessionId }),
    });
    this.#turn = turn;
    sideChannel?.begin(given, (extension) => turn.extend(extension));
    return turn;
  }

  #openUnprompted(): AcpTurn {
    return Object.assign(this.#open(this.#host.beginTurn()), { isUnprompted: true });
  }

  /** The turn of a run whose first model call is held. That news may overtake the reply that ends the last turn. */
  async #turnOfRun(): Promise<AcpTurn> {
    await this.#turn?.counted();
    while (this.#turn && !this.#turn.isWorking) await this.#turn.ended;
    return this.#turn ?? this.#openUnprompted();
  }

  #send(turn: AcpTurn, parts: readonly Part[]): void {
    const finish = (answer: unknown): Promise<void> => this.#finish(turn, answer);
    void this.rpc
      .request('session/prompt', { sessionId: this.#opened.sessionId, prompt: blocksOf(parts) })
      // Any other rejection is the end of the process, which is reported by itself.
      .then(finish, (error) => (error instanceof RpcError ? finish(error) : undefined));
  }

  async #steer(text: string): Promise<void> {
    if (this.#turn?.isWorking) return this.#turn.steers.send(this.rpc, this.#opened.sessionId, text);
    throw new ReinsError(
      'turn_not_running',
      'The turn ended before the agent took the steer. Send it as a new prompt.',
    );
  }

  async #finish(turn: AcpTurn, answer: unknown): Promise<void> {
    if (turn.steers.inFlight) await turn.steers.inFlight;
    const followUp = turn.replied(answer);
    this.#requests.cancelAll();
    if (followUp.length > 0) return this.#send(turn, followUp);
    // A write fails only when the process is gone, which is reported.
    this.#launch.sideChannel?.cancel().catch(() => {});
    const { repliesLast } = this.#launch.dialect;
    const piecesAtReply = this.#textPieces;
    const isQuiet = (turn.endedWell && repliesLast) || (await drain(() => this.#notifications));
    const hasTrailed = this.#textPieces > piecesAtReply;
    if (!isQuiet && hasTrailed && !turn.isOvertaken) this.#noteLateText();
    // An unknown agent may confirm a cancel at once, and leave its model call running. It is restarted on suspicion only
    // where that is safe: Gemini CLI saves nothing of a first turn that is cancelled, and a load can overwrite its file.
    this.#hasAnswered ||= turn.endedWell;
    const isSafe = this.#hasAnswered && this.resumeMethod === 'session/resume';
    if (!repliesLast && turn.wasCancelled) this.needsRestart ||= hasTrailed || isSafe;
    this.#turn = undefined;
    this.#lastTurn = turn;
    const result = turn.conclude(answer, this.#totalUsd);
    if (result.status === 'failed' && result.error.code === 'crashed') return this.#host.lost(result.error);
    turn.end(result);
    if (turn.isOvertaken) this.#openUnprompted();
  }

  #onRequest(request: RpcRequest): void {
    if (serveHeldStep(request, this.#launch.dialect, this.#turn ?? this.#lastTurn, () => this.#turnOfRun())) return;
    if (this.#requests.serve(request, this.#turn?.isWorking ? this.#turn : undefined)) return;
    (this.#turn ?? this.#host).emit(providerEvent(request.raw));
  }

  #onNotification(method: string, params: unknown, raw: JsonObject): void {
    this.#notifications++;
    const withdrawn = method === '$/cancel_request' ? Withdrawal.safeParse(params).data : undefined;
    if (withdrawn) this.#requests.withdraw(withdrawn.requestId);
    else if (method !== 'session/update') this.#onExtension(method, params, raw);
    else if (this.#session) this.#onUpdate(params, raw);
  }

  #onExtension(method: string, params: unknown, raw: JsonObject): void {
    if (method === TO_HOST.prompted) {
      this.#turn?.mark(params);
      return;
    }
    const extension = this.#launch.dialect.extension?.(method, params);
    this.#tasks = extension?.tasks ?? this.#tasks;
    if (extension?.began && !this.#turn && this.#session) this.#openUnprompted();
    const turn = this.#turn;
    if (extension && turn) turn.extend(extension);
    else (turn ?? this.#host).emit(providerEvent(raw));
    if (extension?.ended && turn?.isUnprompted && turn.isWorking) void this.#finish(turn, extension.ended);
  }

  #onUpdate(params: unknown, raw: JsonObject): void {
    const parsed = SessionUpdate.safeParse(params).data;
    const { sessionId, models } = this.#opened;
    const update = parsed?.sessionId === sessionId ? parsed.update : undefined;
    if (update?.sessionUpdate === 'usage_update') this.#totalUsd = update.cost?.amount ?? this.#totalUsd;
    const config = parsed ? undefined : ConfigUpdate.safeParse(params).data;
    if (config?.sessionId === sessionId) this.#turn?.emit(...models.notice(config.update.configOptions));
    const isEarlier = update && this.#lastTurn?.owns(update) && !this.#turn?.owns(update);
    if (update?.sessionUpdate === 'agent_message_chunk' && !isEarlier) {
      this.#textPieces++;
      if (!this.#turn && this.#lastTurn && !update.messageId) this.#noteLateText();
    }
    if (this.#turn && !isEarlier) this.#turn.publish(update, raw);
    else this.#host.emit(providerEvent(raw, update && update.sessionUpdate !== 'usage_update' ? 'late/' : ''));
  }

  #noteLateText(): void {
    this.needsRestart = this.#isTrailing = true;
  }
}
