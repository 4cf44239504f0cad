import { randomUUID } from 'node:crypto';
import {
  type AgentEvent,
  type AgentTurn,
  type Ask,
  NO_USAGE,
  type Part,
  ReinsError,
  type TurnResult,
  totalUsage,
} from '../../../machines/contract/index.js';
import type { CodexConnection } from '../../codex/connection.js';
import type { RpcRequest } from '../../shared/json-rpc.js';
import type { Extension } from '../preset.js';
import type { CodexCalls } from './codex-calls.js';

/** What a turn needs of its relay. */
interface TurnContext {
  codex: CodexConnection;
  calls: CodexCalls;
  extend(extension: Extension): void;
  /** Tells codex-acp of the session's thread. */
  notify(method: string, params: object): void;
}

type Frame = { method: string; params: { item?: object } };

/** The events for which ACP has words. Their frames go to codex-acp, and come back as its updates. */
const RELAYED = /^(message\.(delta|completed)|thinking\.delta|tool\.|file\.changed)/;

const STATUS = { completed: 'completed', aborted: 'interrupted', failed: 'failed' };

/**
 * One turn between codex-acp and Codex. Codex's requests go straight to the runtime, since codex-acp drops the rule that
 * made Codex ask, cannot tell two calls of one server apart, and can refuse only by stopping. So do usage and failures.
 */
export class RelayedTurn {
  readonly #turn: AgentTurn;
  readonly #context: TurnContext;
  /** The item of each tool call that has not ended. */
  readonly #open = new Map<string, object | undefined>();
  /** The prompt that Codex is at. A steer that came too late makes another. */
  #run?: { id: string; admitted: Promise<void> };
  #isCancelled = false;
  #usage = NO_USAGE;

  constructor(turn: AgentTurn, context: TurnContext) {
    this.#turn = turn;
    this.#context = context;
  }

  /** Serves `turn/start`. The turn's mode sets the policy, whatever codex-acp asks for. */
  start({ input: parts, model }: { input: Part[]; model?: string }, request: RpcRequest): void {
    const { codex, calls, notify } = this.#context;
    if (this.#run) throw new Error('A turn is running.');
    const run = { id: randomUUID(), admitted: Promise.resolve() };
    this.#run = run;
    const turn = { id: run.id, status: 'inProgress', items: [] };
    void request.reply({ turn });
    notify('turn/started', { turn });
    if (this.#isCancelled) {
      this.#end({ status: 'aborted' });
      return;
    }
    const before = this.#usage;
    const inOrder = async (given: Ask | Promise<Ask>): Promise<Ask> => {
      const ask = await given;
      if (ask.kind === 'approval') await calls.announced(ask.toolCallId);
      return ask;
    };
    run.admitted = codex
      .prompt({
        ...this.#turn,
        parts,
        model,
        emit: (event) => {
          if (event.type !== 'usage') return this.#emit(event);
          this.#usage = totalUsage([before, event.data]);
          this.#turn.emit({ ...event, data: this.#usage });
        },
        ask: (ask, reply) => this.#turn.ask(inOrder(ask), reply),
        end: (result) => this.#end(result),
      })
      .catch((cause) =>
        this.#end({ status: 'failed', error: ReinsError.wrap(cause, 'protocol', 'Codex began no turn') }),
      );
  }

  /** Serves `turn/steer`. */
  async steer(parts: Part[]): Promise<object> {
    const run = this.#run;
    await run?.admitted;
    const text = parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
    try {
      if (run && run === this.#run) return await this.#context.codex.steer(text).then(() => ({ turnId: run.id }));
    } catch (error) {
      if ((error as ReinsError).code !== 'turn_not_running') throw error;
    }
    // codex-acp knows this refusal by Codex's words.
    throw new Error('no active turn to steer');
  }

  /** Stops Codex, or keeps it from starting. codex-acp then sees its turn end. */
  async cancel(): Promise<void> {
    this.#isCancelled = true;
    if (this.#run) await this.#context.codex.cancel();
  }

  #emit(event: AgentEvent): void {
    const { calls, extend } = this.#context;
    const frame = event.raw as Frame | undefined;
    calls.note(event);
    if (event.type === 'tool.started') this.#open.set(event.data.toolCallId, frame?.params.item);
    if (event.type === 'tool.completed') {
      const item = this.#open.get(event.data.toolCallId);
      this.#open.delete(event.data.toolCallId);
      // Codex does not complete a call that the turn's end cut off.
      if (!frame && item && event.data.isError) this.#relay('item/completed', { item: { ...item, status: 'failed' } });
    }
    if (event.type === 'message.completed') extend({ events: [], whole: event.data.messageId });
    if (event.type === 'message.discarded') extend({ events: [], replaced: [event.data.messageId] });
    else if (!RELAYED.test(event.type)) this.#turn.emit(event);
    else if (frame) this.#relay(frame.method, frame.params);
  }

  /** The questions in a message have been raised already. */
  #relay(method: string, { item, ...params }: Frame['params']): void {
    this.#context.notify(method, { ...params, item: item && { ...item, questions: null }, turnId: this.#run?.id });
  }

  #end(result: TurnResult): void {
    const { extend, notify } = this.#context;
    extend({ events: [], ended: {}, failed: result.status === 'failed' ? result.error : undefined });
    notify('turn/completed', { turn: { id: this.#run?.id, status: STATUS[result.status], items: [], error: null } });
    this.#run = undefined;
  }
}
