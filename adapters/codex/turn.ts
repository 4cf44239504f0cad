import {
  type AgentEvent,
  type AgentHost,
  type AgentTurn,
  ReinsError,
  steersDropped,
  type ToolCall,
  type TurnResult,
} from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import { type JsonRpc, RpcError } from '../shared/json-rpc.js';
import type { Commands } from './commands.js';
import { ignoreLoss, ignoreRefusal, inputRefused, turnFailure } from './failures.js';
import type { Address, AsyncQuestions, Notice } from './frames.js';
import { PatchFolders } from './patch-folders.js';
import type { RateLimits } from './rate-limits.js';
import { StartedTurn } from './replies.js';
import { describeAsyncQuestions } from './requests.js';
import type { StrictSchema } from './strict-schema.js';
import { SubAgents } from './sub-agents.js';
import { inputOf, runSettings, type Thread } from './thread.js';
import { Translator } from './translator.js';
import { TurnRequests } from './turn-requests.js';

/** What the turns of a connection share. */
interface TurnContext {
  thread: Thread;
  rpc: JsonRpc;
  host: AgentHost;
  commands: Commands;
  limits: RateLimits;
}

/** One of Codex's own turns. */
interface Run {
  id: string;
  /** Until then Codex refuses an interrupt, and goes on. */
  started: boolean;
  result?: TurnResult;
}

/**
 * One prompt, to its end. That is one run of Codex's, but the turn stays open for its sub-agents and for the answer to
 * a question that the model asked without waiting. Such an answer, or a steer, joins the run or starts another.
 */
export class CodexTurn {
  /** Resolves when the turn is no longer open. */
  readonly ended: Promise<void>;
  readonly requests: TurnRequests;
  readonly #turn: AgentTurn;
  readonly #thread: Thread;
  readonly #rpc: JsonRpc;
  readonly #host: AgentHost;
  readonly #commands: Commands;
  readonly #limits: RateLimits;
  readonly #translator: Translator;
  readonly #subAgents: SubAgents;
  readonly #folders: PatchFolders;
  readonly #strict?: StrictSchema;
  readonly #runs: Run[] = [];
  #phase: 'working' | 'cancelling' | 'ending' | 'ended' = 'working';
  #admission?: { resolve(): void; reject(error: unknown): void };
  #announceEnd?: () => void;
  #answer = '';
  #cutShort = false;
  #unanswered = 0;
  #starting = 0;
  /** How many steers Codex has yet to put into the conversation. An interrupt drops those. */
  #queuedSteers = 0;
  #held: (() => void)[] = [];

  constructor(turn: AgentTurn, { thread, rpc, host, commands, limits }: TurnContext, strict?: StrictSchema) {
    this.#turn = turn;
    this.#thread = thread;
    this.#rpc = rpc;
    this.#host = host;
    this.#commands = commands;
    this.#limits = limits;
    this.#translator = new Translator(thread.nameTool);
    this.#subAgents = new SubAgents(rpc, thread.nameTool);
    this.#folders = new PatchFolders(host.files);
    this.#strict = strict;
    this.ended = new Promise((resolve) => {
      this.#announceEnd = resolve;
    });
    this.requests = new TurnRequests({
      ...{
        turn,
        thread,
        rpc,
        files: host.files,
        subAgents: this.#subAgents,
        folders: this.#folders,
        ended: this.ended,
      },
      translatorOf: (threadId) => this.#translatorOf(threadId),
      threadOf: (turnId) =>
        [thread.id, ...this.#subAgents.threadIds].find((threadId) => this.has({ threadId, turnId })),
    });
  }

  get open(): boolean {
    return this.#phase !== 'ended';
  }

  /** Whether a model call is known to have ended: it has called a tool, or has answered and is not being broken off. */
  get hasEndedCall(): boolean {
    const { acted, answered, isWriting } = this.#translator;
    return acted || (answered && !isWriting && this.#phase !== 'cancelling');
  }

  /** Whether Codex has had any reason to repeat a total. */
  get mayHaveRepeated(): boolean {
    return this.#translator.faltered || this.#phase !== 'working';
  }

  /** Sends the prompt, or other content, and resolves once an interrupt would take effect. */
  start(content: object = { input: inputOf(this.#turn, this.#strict) }): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#admission = { resolve, reject };
      this.#run(content).catch((error) => this.fail(error));
    });
  }

  /** As `start`, for work that nobody asked for, which may be stopped before it has a run. Gives whether it was sent. */
  async startUnprompted(content: object): Promise<boolean> {
    const mayGoOn = this.#turn.beforeStep ? await this.#turn.beforeStep() : true;
    const isSent = mayGoOn && this.#phase === 'working';
    if (isSent) await this.start(content);
    // A steer may have started a run meanwhile.
    else if (this.#runs.length === 0 && this.#starting === 0 && this.open) {
      this.#phase = 'ending';
      void this.#end({ status: 'aborted' });
    }
    return isSent;
  }

  /** Ends a turn that Codex refused, or whose process is gone. */
  fail(error: unknown): void {
    this.#phase = 'ended';
    void this.#folders.removeUnused();
    this.#admission?.reject(error);
    this.#announceEnd?.();
  }

  /** Keeps a frame back while a run's id is on its way, as nothing else tells whose the frame is. */
  hold(route: () => void): boolean {
    if (this.#starting > 0) this.#held.push(route);
    return this.#starting > 0;
  }

  /** Whether a frame concerns this turn, as one that names no thread and no run does. */
  has(address: Address): boolean {
    const { threadId = this.#thread.id, turnId } = address;
    if (threadId !== this.#thread.id) return this.#subAgents.has(address);
    return turnId === undefined || this.#runs.some(({ id }) => id === turnId);
  }

  /** Takes a run that has started on another thread as a sub-agent's, unless it is too late for that. */
  adopt(threadId: string, runId: string): boolean {
    if (this.#phase === 'ending' || this.#phase === 'ended') return false;
    this.#subAgents.adopt(threadId, runId);
    if (this.#phase === 'cancelling') this.#subAgents.interrupt().catch(ignoreLoss);
    return true;
  }

  /** The ids of an MCP call that has started, for the one request that it makes. */
  claimCall(name: string, input: unknown): Pick<ToolCall, 'toolCallId' | 'parentToolCallId'> | undefined {
    for (const threadId of [this.#thread.id, ...this.#subAgents.threadIds]) {
      const toolCallId = this.#translatorOf(threadId).claimCall(name, input);
      if (toolCallId) return { toolCallId, ...this.#subAgents.attribution(threadId) };
    }
    return undefined;
  }

  /** Publishes an event. That would prove admission, so until the run has started it goes to the session. */
  emit(event: AgentEvent): void {
    if (event.type === 'file.changed' && event.data.toolCallId) this.#folders.keep(event.data.toolCallId);
    (this.#runs[0]?.started ? this.#turn : this.#host).emit(event);
  }

  /** Takes one of the turn's notifications. */
  notice(notice: Notice | undefined, address: Address, raw: JsonObject): void {
    this.#subAgents.link(notice);
    if (notice?.method === 'serverRequest/resolved') this.requests.withdraw(notice.params.requestId);
    if (!this.#subAgents.has(address)) this.#noticeOwn(notice, address.turnId, raw);
    else for (const event of this.#subAgents.translate(notice, address, raw)) this.emit(event);
    if (notice?.method === 'turn/completed') this.#endIfDone();
  }

  /** Gives the model more text. */
  async steer(text: string): Promise<void> {
    if (this.#phase !== 'working') {
      throw new ReinsError('turn_not_running', 'The turn ended before Codex took the steer. Send it as a new prompt.');
    }
    this.#queuedSteers++;
    try {
      await this.#say(text);
    } catch (error) {
      this.#queuedSteers = Math.max(0, this.#queuedSteers - 1);
      throw error;
    } finally {
      this.#endIfDone();
    }
  }

  /** Interrupts the run, now or as soon as it has started, and the sub-agents. */
  async cancel(): Promise<void> {
    if (this.#phase === 'working') this.#phase = 'cancelling';
    const run = this.#runs.at(-1);
    const params = run?.started && !run.result && { threadId: this.#thread.id, turnId: run.id };
    this.#endIfDone();
    // A refusal means that the run has just ended, and its `turn/completed` says how.
    await Promise.all([
      params && this.#rpc.request('turn/interrupt', params).catch(ignoreRefusal),
      this.#subAgents.interrupt(),
    ]);
  }

  #translatorOf(threadId: string): Translator {
    return this.#subAgents.translatorOf(threadId) ?? this.#translator;
  }

  #noticeOwn(notice: Notice | undefined, runId: string | undefined, raw: JsonObject): void {
    const run = this.#runs.find(({ id }) => id === runId);
    if (run && !run.started && (notice?.method === 'turn/started' || notice?.method === 'turn/completed')) {
      run.started = true;
      this.#admission?.resolve();
      if (this.#phase === 'cancelling') this.cancel().catch(ignoreLoss);
    }
    for (const event of this.#translator.translate(notice, raw)) this.emit(event);
    if (notice?.method === 'item/completed' && notice.params.item.type === 'userMessage')
      this.#queuedSteers = Math.max(0, this.#queuedSteers - 1);
    if (notice?.method === 'item/completed' && notice.params.item.type === 'agentMessage') {
      const { questions, text } = notice.params.item;
      if (questions) this.#askAsync(questions);
      else this.#answer = text;
    }
    if (run && notice?.method === 'turn/completed') {
      run.result = this.#judge(notice);
      const isLast = run === this.#runs.at(-1);
      if (isLast && run.result.status !== 'completed') this.cancel().catch(ignoreLoss);
    }
  }

  #say(text: string): Promise<void> {
    return this.#run({ input: [{ type: 'text', text }] });
  }

  /** Unlike `turn/steer`, this cannot miss a run that is just ending: it joins the run or starts another. */
  async #run(content: object): Promise<void> {
    const params = { ...content, ...runSettings(this.#thread, this.#turn, this.#strict) };
    this.#starting++;
    try {
      const { id } = StartedTurn.parse(await this.#rpc.request('turn/start', params)).turn;
      if (this.#runs.length === 0) this.#turn.mark?.(id);
      if (!this.has({ turnId: id })) this.#runs.push({ id, started: false });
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
        await (reply.type === 'answer'
          ? this.#say(answerText(reply.answers))
          : this.requests.explain(reply, this.#thread.id));
        this.#unanswered--;
      } finally {
        this.#endIfDone();
      }
    });
  }

  #judge({ params: { turn } }: Notice<'turn/completed'>): TurnResult {
    if (turn.status === 'completed') return { status: 'completed', output: this.#strict?.read(this.#answer) };
    if (turn.status === 'interrupted') return { status: 'aborted' };
    const evidence = { acted: this.#translator.acted, resetsAt: this.#limits.resetsAt };
    return { status: 'failed', error: turnFailure(turn.error, evidence) };
  }

  #endIfDone(): void {
    const result = this.#runs.at(-1)?.result;
    if (!result || this.#starting > 0 || this.#phase === 'ending' || this.#phase === 'ended') return;
    if (this.#subAgents.busy || this.#unanswered > 0) {
      if (this.#phase === 'working') return;
      this.#cutShort = true;
      if (this.#subAgents.busy) return;
    }
    this.#phase = 'ending';
    void this.#end(this.#cutShort && result.status === 'completed' ? { status: 'aborted' } : result);
  }

  /** Stopping the commands takes a round trip to Codex, so the reply to a question has settled before the turn ends. */
  async #end(result: TurnResult): Promise<void> {
    // Codex refuses for a sub-agent that the model has closed.
    const stopOf = (threadId: string): Promise<unknown> =>
      this.#rpc.request('thread/backgroundTerminals/clean', { threadId }).catch(ignoreRefusal);
    const own = this.#commands.stop(this.#thread.id, result.status === 'completed');
    try {
      await Promise.all([own, ...this.#subAgents.threadIds.map(stopOf)]);
    } catch (error) {
      this.#host.lost(ReinsError.wrap(error, 'protocol', 'Codex did not stop its commands', { uncertain: true }));
      return;
    }
    await this.#folders.removeUnused();
    for (const event of this.#subAgents.abandonTools()) this.emit(event);
    for (const event of this.#translator.abandonTools(this.#commands.kept)) this.emit(event);
    if (this.#queuedSteers > 0 && result.status !== 'completed') this.emit(steersDropped(this.#queuedSteers));
    this.#phase = 'ended';
    this.#turn.end(result);
    this.#announceEnd?.();
  }
}
