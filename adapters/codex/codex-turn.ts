import type { AgentHost, AgentTurn, TurnResult } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import type { AgentEvent } from '../../machines/events.js';
import type { PermissionMode, Reply } from '../../machines/requests.js';
import type { JsonObject } from '../json-lines.js';
import { type JsonRpc, RpcError, type RpcRequest } from '../json-rpc.js';
import { readWorkspaceFile } from '../workspace-file.js';
import { inputRefused, turnFailure } from './failures.js';
import type { AsyncQuestions, Notice, ServerRequest } from './frames.js';
import { developerMessage } from './instructions.js';
import { patchAction } from './patches.js';
import { StartedTurn } from './replies.js';
import { describeAsyncQuestions, describeRequest } from './requests.js';
import type { Policy } from './sandbox.js';
import { Translator } from './translator.js';

/** A loaded thread, and what its turns run with unless they say otherwise. */
export interface Thread {
  id: string;
  cwd: string;
  model: string;
  effort?: string | null;
  policy(mode: PermissionMode): Policy;
}

/** One of Codex's own turns. */
interface Run {
  id: string;
  /** Until then Codex refuses an interrupt, and goes on. */
  started: boolean;
  result?: TurnResult;
}

/**
 * One prompt, to its end. That is one run of Codex's, unless the model asks a question without waiting: the turn then
 * stays open for the answer, which joins the run or starts another.
 */
export class CodexTurn {
  readonly #turn: AgentTurn;
  readonly #thread: Thread;
  readonly #rpc: JsonRpc;
  readonly #host: AgentHost;
  readonly #translator = new Translator();
  readonly #runs: Run[] = [];
  /** How to take back each of Codex's requests that waits for a reply. */
  readonly #requests = new Map<unknown, () => void>();
  #phase: 'working' | 'cancelling' | 'ending' | 'ended' = 'working';
  #admission?: { resolve(): void; reject(error: unknown): void };
  #unanswered = 0;
  #starting = 0;
  #held: (() => void)[] = [];

  constructor(turn: AgentTurn, thread: Thread, rpc: JsonRpc, host: AgentHost) {
    this.#turn = turn;
    this.#thread = thread;
    this.#rpc = rpc;
    this.#host = host;
  }

  get open(): boolean {
    return this.#phase !== 'ended';
  }

  /** Sends the prompt, and resolves once an interrupt would take effect. */
  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#admission = { resolve, reject };
      this.#say(this.#turn.prompt).catch((error) => this.fail(error));
    });
  }

  /** Ends a turn that Codex refused, or whose process is gone. */
  fail(error: unknown): void {
    this.#phase = 'ended';
    this.#admission?.reject(error);
  }

  /** Keeps a frame back while a run's id is on its way, as nothing else tells whose the frame is. */
  hold(route: () => void): boolean {
    if (this.#starting > 0) this.#held.push(route);
    return this.#starting > 0;
  }

  /** Whether a frame with this turn id, or with none, concerns this turn. */
  has(runId: string | undefined): boolean {
    return runId === undefined || this.#runs.some(({ id }) => id === runId);
  }

  /** Publishes an event. That would prove admission, so until the run has started it goes to the session. */
  emit(event: AgentEvent): void {
    (this.#runs[0]?.started ? this.#turn : this.#host).emit(event);
  }

  /** Takes one of the turn's notifications. */
  notice(notice: Notice | undefined, runId: string | undefined, raw: JsonObject): void {
    const run = this.#runs.find(({ id }) => id === runId);
    if (run && !run.started && (notice?.method === 'turn/started' || notice?.method === 'turn/completed')) {
      run.started = true;
      this.#admission?.resolve();
      if (this.#phase === 'cancelling') this.cancel().catch(ignore);
    }
    for (const event of this.#translator.translate(notice, raw)) this.emit(event);
    if (notice?.method === 'serverRequest/resolved') this.#requests.get(notice.params.requestId)?.();
    if (notice?.method === 'item/completed' && notice.params.item.type === 'agentMessage') {
      if (notice.params.item.questions) this.#askAsync(notice.params.item.questions);
    }
    if (run && notice?.method === 'turn/completed') {
      run.result = this.#judge(notice);
      this.#endIfDone();
    }
  }

  /** Raises one of Codex's requests on the turn. */
  serve(known: ServerRequest, request: RpcRequest): void {
    const textOf = (path: string): string | undefined => readWorkspaceFile(path, this.#thread.cwd);
    const { ask, encode } = describeRequest(known, (id) => patchAction(this.#translator.changesOf(id), textOf));
    // The turn may reply before `ask` returns.
    this.#requests.set(request.id, () => withdraw());
    const withdraw = this.#turn.ask(ask, async (reply) => {
      const result = encode(reply);
      this.#requests.delete(request.id);
      await this.#explain(reply);
      await request.reply(result);
    });
  }

  /** Interrupts the run, now or as soon as it has started. */
  async cancel(): Promise<void> {
    if (this.#phase === 'working') this.#phase = 'cancelling';
    const run = this.#runs.at(-1);
    if (!run?.started || run.result) return this.#endIfDone();
    // A refusal means that the run has just ended, and its `turn/completed` says how.
    await this.#rpc.request('turn/interrupt', { threadId: this.#thread.id, turnId: run.id }).catch(ignoreRefusal);
  }

  /** Every setting of a run lasts for the later ones, so each run sends them all. */
  async #say(text: string): Promise<void> {
    const { id: threadId, ...thread } = this.#thread;
    const { model = thread.model, providerOptions, permissions } = this.#turn;
    // Only in this form can the effort go back to the model's own.
    const settings = { model, reasoning_effort: providerOptions?.effort ?? thread.effort ?? null };
    const params = { threadId, input: [{ type: 'text', text }], collaborationMode: { mode: 'default', settings } };
    this.#starting++;
    try {
      const { id } = StartedTurn.parse(
        await this.#rpc.request('turn/start', { ...params, ...thread.policy(permissions) }),
      ).turn;
      if (!this.has(id)) this.#runs.push({ id, started: false });
    } catch (error) {
      throw error instanceof RpcError ? inputRefused(error.message) : error;
    } finally {
      if (--this.#starting === 0) for (const route of this.#held.splice(0)) route();
    }
  }

  #askAsync(questions: AsyncQuestions): void {
    const { ask, answerText } = describeAsyncQuestions(questions);
    this.#unanswered++;
    this.#turn.ask(ask, async (reply) => {
      // An answer to a turn that is being stopped must not start another run.
      if (reply.type === 'cancel' || this.#phase !== 'working') return;
      try {
        await (reply.type === 'answer' ? this.#say(answerText(reply.answers)) : this.#explain(reply));
        this.#unanswered--;
      } finally {
        // The runtime must first record the reply, or the turn's end would expire its request.
        setImmediate(() => this.#endIfDone());
      }
    });
  }

  /** No reply to Codex can carry a reason, so it goes to the model as a message after the tool's result. */
  async #explain(reply: Reply): Promise<void> {
    if (reply.type !== 'deny' || !reply.reason) return;
    const message = developerMessage(this.#thread.id, `Your request was declined. The reason: ${reply.reason}`);
    await this.#rpc.request('thread/inject_items', message).catch(ignoreRefusal);
  }

  #judge({ params: { turn } }: Notice<'turn/completed'>): TurnResult {
    if (turn.status === 'completed') return { status: 'completed' };
    if (turn.status === 'interrupted') return { status: 'aborted' };
    return { status: 'failed', error: turnFailure(turn.error, this.#translator.evidence) };
  }

  #endIfDone(): void {
    const result = this.#runs.at(-1)?.result;
    if (!result || this.#starting > 0 || this.#phase === 'ending' || this.#phase === 'ended') return;
    const waits = result.status === 'completed' && this.#unanswered > 0;
    if (waits && this.#phase === 'working') return;
    this.#phase = 'ending';
    void this.#end(waits ? { status: 'aborted' } : result);
  }

  /** Neither an interrupt nor the end of a run stops a command. */
  async #end(result: TurnResult): Promise<void> {
    try {
      await this.#rpc.request('thread/backgroundTerminals/clean', { threadId: this.#thread.id });
    } catch (error) {
      this.#host.lost(ReinsError.wrap(error, 'protocol', 'Codex did not stop its commands', { uncertain: true }));
      return;
    }
    for (const event of this.#translator.abandonTools()) this.emit(event);
    this.#phase = 'ended';
    this.#turn.end(result);
  }
}

function ignoreRefusal(error: unknown): void {
  if (!(error instanceof RpcError)) throw error;
}

/** A request fails otherwise only when the process is gone, and the connection reports that. */
function ignore(): void {}
