import {
  type AgentHost,
  type AgentTurn,
  ReinsError,
  type Reply,
  type TurnResult,
  totalUsage,
} from '../../machines/contract/index.js';
import { failuresOf } from '../shared/failures.js';
import { classifyModelFailure } from '../shared/model-failures.js';
import type { HarnessConversation } from './conversation.js';
import type { Continuations, HarnessAgent, HarnessStream, Traits } from './harness-agent.js';
import { type Approval, lostApprovals } from './lost-approvals.js';
import { actionOf, isUnknownTool, type Part, type PartOf, streamPart, usageOf } from './parts.js';
import type { TurnRecord } from './pi-transcript.js';
import { Translator, textOf } from './translator.js';

/** What all the turns of one connection share. */
interface TurnContext {
  agent: HarnessAgent;
  traits: Traits;
  conversation: HarnessConversation;
  host: AgentHost;
  /** Whether the session has deny or ask rules. */
  isRestricted: boolean;
}

/** How a stream ended, and what it asked on the way. */
type Leg = { last?: Part; approvals: Approval[] };

const NO_RESULT = { type: 'error-text', value: 'Nobody is here to answer this tool. Go on without it.' };

/** One prompt. An approval ends a harness's stream but not its turn, so a turn is a chain of streams. */
export class HarnessTurn {
  /** Resolves when the harness has let go of the turn. It never rejects. */
  ended?: Promise<void>;
  readonly #context: TurnContext;
  readonly #turn: AgentTurn;
  readonly #translator: Translator;
  readonly #abort = new AbortController();
  /** The ids of the calls that the harness has asked about. */
  readonly #asked = new Set<string>();
  #stopAsking?: () => void;

  constructor(context: TurnContext, turn: AgentTurn) {
    this.#context = context;
    this.#turn = turn;
    this.#translator = new Translator(context.traits.tools, (event) => turn.emit(event));
  }

  /** Resolves when the harness has taken the prompt. */
  async start(): Promise<void> {
    const { agent, host } = this.#context;
    const first = agent.stream({ ...this.#call, prompt: this.#turn.prompt });
    const lose = (cause: unknown): void =>
      host.lost(ReinsError.wrap(cause, 'crashed', 'The HarnessAgent failed', { uncertain: true }));
    this.ended = first.then(
      (stream) => this.#follow(stream).catch(lose),
      () => {},
    );
    await first;
  }

  abort(): void {
    this.#abort.abort();
    this.#stopAsking?.();
  }

  get #call() {
    return { session: this.#context.conversation.session, abortSignal: this.#abort.signal };
  }

  async #follow(first: HarnessStream): Promise<void> {
    const { agent, conversation, traits } = this.#context;
    let leg = await this.#read(first);
    while (conversation.session.hasUnfinishedTurn()) {
      const answers = await this.#answer(leg.approvals);
      leg = await this.#read(await agent.continueStream({ ...this.#call, ...answers }));
    }
    const record = await conversation.transcript?.take();
    for (const part of record?.results ?? []) this.#take(part);
    const result = this.#conclude(leg.last, record);
    // If this fails, the next stop still saves the conversation.
    if (traits.resumable && record?.stopReason && result.status !== 'aborted')
      await conversation.save().catch(() => {});
    this.#turn.end(result);
  }

  async #read({ fullStream }: HarnessStream): Promise<Leg> {
    const leg: Leg = { approvals: [] };
    for await (const raw of fullStream) {
      const { data: part } = streamPart.safeParse(raw);
      if (!part) {
        this.#turn.emit({ type: 'provider.event', data: { name: String(Object(raw).type) }, raw });
        continue;
      }
      if (part.type === 'tool-approval-request' && !part.isAutomatic) leg.approvals.push(part);
      this.#take(part);
      leg.last = part;
    }
    return leg;
  }

  #take(part: Part): void {
    if (part.type === 'tool-result' && !isUnknownTool(part)) this.#checkWasAsked(part);
    this.#translator.take(part);
  }

  /** A harness's own MCP servers and extensions do not show in the agent's settings, and their tools may never ask. */
  #checkWasAsked({ toolCallId, toolName }: PartOf<'tool-result'>): void {
    const { permissions } = this.#turn;
    const isStranger = this.#translator.open.has(toolCallId) && !this.#context.traits.tools.has(toolName);
    const isFree = permissions === 'allow-all';
    if ((isFree && !this.#context.isRestricted) || !isStranger || this.#asked.has(toolCallId)) return;
    const [broken, remedy] = isFree
      ? ['a deny or ask rule', 'remove the rules']
      : [permissions, 'set "permissions" to allow-all'];
    const message = `The harness ran "${toolName}" without asking, so ${broken} does not hold. Take that tool out of the harness, or ${remedy}.`;
    this.#context.host.lost(new ReinsError('unsupported', message, { uncertain: true }));
  }

  /** A paused turn cannot be aborted, so a cancel goes on with it too, denying what it asks. */
  async #answer(heard: Approval[]): Promise<Continuations> {
    const { agent, conversation, traits } = this.#context;
    const { open } = this.#translator;
    for (const { toolCall } of heard) this.#asked.add(toolCall.toolCallId);
    const unasked = [...open.values()].filter((call) => call.providerExecuted && !this.#asked.has(call.toolCallId));
    const lost = agent.harnessId === 'pi' ? await lostApprovals(conversation.session, unasked, traits.tools) : [];
    const approvals = [...heard, ...lost];
    const toolApprovalContinuations = [];
    for (const approval of approvals) {
      const reply = await this.#ask(approval);
      const approved = reply.type === 'approve';
      this.#asked.add(approval.toolCall.toolCallId);
      const reason = reply.type === 'deny' ? reply.reason : undefined;
      if (!approved) this.#translator.take({ ...approval.toolCall, type: 'tool-error', error: reason ?? 'Denied.' });
      toolApprovalContinuations.push({
        type: 'tool-approval-response',
        approvalId: approval.approvalId,
        approved,
        reason,
      });
    }
    if (approvals.length > 0) return { toolApprovalContinuations };

    // What is left is a question, or a tool that has no `execute`.
    const waiting = [...open.values()].filter(({ providerExecuted }) => !providerExecuted);
    if (waiting.length === 0) throw new Error('it paused its turn without asking for anything.');
    for (const call of waiting) this.#translator.take({ ...call, type: 'tool-error', error: NO_RESULT.value });
    const results = waiting.map(({ toolCallId, toolName }) => ({
      type: 'tool-result',
      toolCallId,
      toolName,
      output: NO_RESULT,
    }));
    return { toolResultContinuations: results };
  }

  #ask({ toolCall }: Approval): Promise<Reply> {
    const { toolCallId, toolName: tool, input } = toolCall;
    const action = actionOf(toolCall, this.#context.traits.tools.get(tool));
    return new Promise((resolve) => {
      this.#stopAsking = () => resolve({ type: 'cancel' });
      if (this.#abort.signal.aborted) return this.#stopAsking();
      this.#turn.ask({ kind: 'approval', tool, toolCallId, input, action }, async (reply) => {
        if (reply.type === 'cancel') this.abort();
        else resolve(reply);
      });
    });
  }

  #conclude(last: Part | undefined, record: TurnRecord | undefined): TurnResult {
    const { agent, conversation } = this.#context;
    if (last?.type !== 'finish' && record?.stopReason) {
      conversation.total = totalUsage([conversation.total, record.usage]);
      this.#turn.emit({ type: 'usage', data: record.usage });
    }
    if (last?.type === 'error') return failed(textOf(last.error));
    if (last?.type !== 'finish')
      return this.#abort.signal.aborted ? { status: 'aborted' } : failed('its stream broke off');
    const { turn: usage, total } = usageOf(agent.harnessId, last, conversation.total);
    conversation.total = total;
    // The last stream of a turn that paused may count only its own steps.
    if (usage.inputTokens >= this.#translator.usage.inputTokens) this.#turn.emit({ type: 'usage', data: usage });
    if (this.#abort.signal.aborted) return { status: 'aborted' };
    this.#translator.finish();
    const reason = record?.stopReason === 'length' ? 'length' : last.finishReason;
    if (['error', 'length', 'content-filter'].includes(reason))
      return failed(`it stopped for the reason "${reason}"`, reason);
    // Some harnesses report a refused request as an ordinary end.
    const isEmpty = !this.#translator.hasOutput && usage.inputTokens + usage.outputTokens === 0;
    return isEmpty ? failed('it ended with no output and used no tokens') : { status: 'completed' };
  }
}

const failure = failuresOf();

function failed(why: string, stopReason?: string): TurnResult {
  const { code, retryable } = classifyModelFailure({ message: why, stopReason });
  const next = code === 'agent_error' ? '. Check its model and credentials' : '';
  const cause = `The HarnessAgent's turn failed: ${why.replace(/\.$/, '')}${next}`;
  return { status: 'failed', error: failure(code, cause, { retryable }) };
}
