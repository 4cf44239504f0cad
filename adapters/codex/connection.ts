import type { AgentHost, AgentTurn, Connection } from '../../machines/adapter.js';
import type { ReinsError } from '../../machines/errors.js';
import type { JsonObject } from '../json-lines.js';
import { JsonRpc, type RpcRequest } from '../json-rpc.js';
import { CodexTurn, type Thread } from './codex-turn.js';
import { addressOf, parseNotice, parseRequest } from './frames.js';
import { describeRequest } from './requests.js';
import { translateStray } from './translator.js';
import { UsageMeter } from './usage-meter.js';

/** One app server with one thread. It routes each frame to our turn or to the session. */
export class CodexConnection implements Connection {
  readonly rpc: JsonRpc;
  readonly #host: AgentHost;
  readonly #meter = new UsageMeter();
  #thread?: Thread;
  #turn?: CodexTurn;

  constructor(write: (line: string) => Promise<void>, host: AgentHost) {
    this.#host = host;
    this.rpc = new JsonRpc(write, {
      request: (request) => this.#inOrder(() => this.#serve(request)),
      notification: (_method, params, raw) => this.#inOrder(() => this.#notice(params, raw)),
    });
  }

  /** Takes the thread that the start has loaded. */
  attach(thread: Thread): void {
    this.#thread = thread;
  }

  prompt(turn: AgentTurn): Promise<void> {
    this.#meter.reset();
    this.#turn = new CodexTurn(turn, this.#thread as Thread, this.rpc, this.#host);
    return this.#turn.start();
  }

  async cancel(): Promise<void> {
    await this.#turn?.cancel();
  }

  /** Fails all that waits for the process, which has ended. Returns the error as it stands for the session. */
  fail(ending: ReinsError): ReinsError {
    const error = this.#turn?.open ? ending.with({ uncertain: true }) : ending;
    this.rpc.fail(error);
    this.#turn?.fail(error);
    return error;
  }

  #inOrder(route: () => void): void {
    if (!this.#turn?.hold(route)) route();
  }

  /** Our turn, unless a frame names another thread or another turn. */
  #turnOf(params: unknown): CodexTurn | undefined {
    const { threadId, turnId } = addressOf(params);
    const ours = this.#turn?.open && (threadId ?? this.#thread?.id) === this.#thread?.id && this.#turn.has(turnId);
    return ours ? this.#turn : undefined;
  }

  #notice(params: unknown, raw: JsonObject): void {
    const notice = parseNotice(raw);
    const turn = this.#turnOf(params);
    const { threadId, turnId } = addressOf(params);
    if (notice?.method === 'thread/tokenUsage/updated') {
      const { total, last } = notice.params.tokenUsage;
      // A resume replays the total, possibly before the thread is attached.
      if (turn) turn.emit({ type: 'usage', data: this.#meter.add(total, last), raw });
      else if (!this.#thread || threadId === this.#thread.id) this.#meter.skipTo(total);
    } else if (turn) turn.notice(notice, turnId, raw);
    else for (const event of translateStray(notice, raw)) this.#host.emit(event);
  }

  /** A write fails only when the process is gone, and `fail` reports that. */
  #serve(request: RpcRequest): void {
    const known = parseRequest(request.raw);
    const turn = this.#turnOf(request.params);
    if (known && turn) {
      turn.serve(known, request);
      return;
    }
    const denial = known && describeRequest(known, () => ({ type: 'edit' })).encode({ type: 'deny' });
    (denial ? request.reply(denial) : request.refuse('The host does not support this request.')).catch(() => {});
    (turn ?? this.#host).emit({ type: 'provider.event', data: { name: request.method }, raw: request.raw });
  }
}
