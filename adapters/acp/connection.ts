import type { AgentHost, AgentTurn, Connection } from '../../machines/adapter.js';
import type { JsonObject } from '../json-lines.js';
import { JsonRpc, RpcError, type RpcRequest } from '../json-rpc.js';
import { AcpTurn } from './acp-turn.js';
import { drain } from './drain.js';
import { SessionUpdate, Withdrawal } from './frames.js';
import type { ModelSwitch } from './models.js';
import { withoutCommand } from './plain-text.js';
import type { Dialect, Launch } from './preset.js';
import { Requests } from './requests.js';
import { providerEvent } from './translator.js';

/** A session that the agent has opened. */
export interface AcpSession {
  sessionId: string;
  models: ModelSwitch;
  /** The model of a turn that names none. */
  model: string | undefined;
}

/** One agent's process. It routes each frame to our turn, to a request of ours, or to the session. */
export class AcpConnection implements Connection {
  readonly rpc: JsonRpc;
  readonly #host: AgentHost;
  readonly #dialect: Dialect;
  readonly #requests: Requests;
  #session?: AcpSession;
  #turn?: AcpTurn;
  #lastTurn?: AcpTurn;
  #notifications = 0;
  /** What the conversation has cost. After a resume it is unknown until the agent says. */
  #totalUsd: number | undefined;

  constructor(write: (line: string) => Promise<void>, launch: Launch, workspace: string, host: AgentHost) {
    this.#host = host;
    this.#dialect = launch.dialect;
    this.#requests = new Requests(launch, workspace);
    this.#totalUsd = host.resume ? undefined : 0;
    this.rpc = new JsonRpc(write, {
      request: (request) => this.#onRequest(request),
      notification: (method, params, raw) => this.#onNotification(method, params, raw),
    });
  }

  /** Ends the start. Updates before this are dropped: they replay history, or echo our own settings. */
  async begin(session: AcpSession): Promise<void> {
    if (this.#host.resume) await drain(() => this.#notifications);
    this.#session = session;
  }

  /** The protocol acknowledges no prompt, but a cancel that is written after it is read after it. */
  async prompt(given: AgentTurn): Promise<void> {
    const { sessionId, models, model } = this.#session as AcpSession;
    await models.use(given.model ?? model);
    const turn = new AcpTurn(given, this.#dialect, () => this.rpc.notify('session/cancel', { sessionId }));
    this.#turn = turn;
    const text = withoutCommand(given.prompt);
    const usdBefore = this.#totalUsd;
    const finish = (answer: unknown): Promise<void> => this.#finish(turn, answer, usdBefore);
    void this.rpc
      .request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] })
      // Any other rejection is the end of the process, which is reported by itself.
      .then(finish, (error) => (error instanceof RpcError ? finish(error) : undefined));
  }

  async cancel(): Promise<void> {
    await this.#turn?.cancel();
  }

  /** At the end of its input alone, an agent may go on with its turn. */
  close(): Promise<void> {
    const cancelled = this.cancel();
    this.#requests.cancelAll();
    return cancelled;
  }

  async #finish(turn: AcpTurn, answer: unknown, usdBefore: number | undefined): Promise<void> {
    turn.replied();
    this.#requests.cancelAll();
    await drain(() => this.#notifications);
    this.#turn = undefined;
    this.#lastTurn = turn;
    const spent = usdBefore === undefined ? 0 : (this.#totalUsd ?? 0) - usdBefore;
    const result = turn.conclude(answer, spent > 0 ? spent : undefined);
    if (result.status === 'failed' && result.error.code === 'crashed') this.#host.lost(result.error);
    else turn.end(result);
  }

  #onRequest(request: RpcRequest): void {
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
    const extension = this.#turn && this.#dialect.extension?.(method, params);
    if (extension) this.#turn?.extend(extension);
    else (this.#turn ?? this.#host).emit(providerEvent(raw));
  }

  #onUpdate(params: unknown, raw: JsonObject): void {
    const parsed = SessionUpdate.safeParse(params).data;
    const update = parsed?.sessionId === this.#session?.sessionId ? parsed?.update : undefined;
    if (update?.sessionUpdate === 'usage_update') this.#totalUsd = update.cost?.amount ?? this.#totalUsd;
    const isEarlier = update && this.#lastTurn?.owns(update) && !this.#turn?.owns(update);
    if (this.#turn && !isEarlier) this.#turn.publish(update, raw);
    else this.#host.emit(providerEvent(raw, update && update.sessionUpdate !== 'usage_update' ? 'late/' : ''));
  }
}
