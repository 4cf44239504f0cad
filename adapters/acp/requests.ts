import type { z } from 'zod';
import type { AgentSettings } from '../../machines/adapter.js';
import { messageOf } from '../../machines/errors.js';
import type { Ask, Reply } from '../../machines/requests.js';
import { RpcError, type RpcRequest } from '../json-rpc.js';
import type { AcpTurn } from './acp-turn.js';
import { RPC_CODES } from './failures.js';
import { planWrite, readText } from './files.js';
import { FormRequest, PermissionRequest, ReadRequest, WriteRequest } from './frames.js';
import { isHostCall } from './host-tools.js';
import type { Launch } from './preset.js';
import { readForm } from './questions.js';

/** Gives the result for the agent, or throws its refusal. */
type Encoder = (reply: Reply) => object;

/** A request is answered at once, or once the turn has decided. */
type Handling = { result: object } | { ask: Ask; encode: Encoder };

const CANCELLED = { outcome: { outcome: 'cancelled' } };

/** Gives each of the agent's requests exactly one reply, from the turn where a decision is needed. */
export class Requests {
  readonly #launch: Launch;
  readonly #settings: AgentSettings;
  readonly #pending = new Map<RpcRequest['id'], { request: RpcRequest; encode: Encoder; withdraw(): void }>();

  constructor(launch: Launch, settings: AgentSettings) {
    this.#launch = launch;
    this.#settings = settings;
  }

  /** Serves a request, whichever session it names: a sub-agent may have its own. False if the method is unknown. */
  serve(request: RpcRequest, turn: AcpTurn | undefined): boolean {
    try {
      const handling = this.#handle(request, turn);
      if (!handling) request.refuse('The host does not support this method.').catch(ignore);
      else if ('result' in handling) request.reply(handling.result).catch(ignore);
      else {
        // The turn may reply before `ask` returns.
        this.#pending.set(request.id, { request, encode: handling.encode, withdraw: () => withdraw?.() });
        const withdraw = turn?.ask(handling.ask, (reply) => this.#settle(request.id, reply));
      }
      return handling !== undefined;
    } catch (error) {
      refuse(request, error).catch(ignore);
      return true;
    }
  }

  /** The agent took a request back. JSON-RPC still owes it a reply. */
  withdraw(id: RpcRequest['id']): void {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    pending?.withdraw();
    pending?.request.refuse('Request cancelled', RPC_CODES.cancelled).catch(ignore);
  }

  /** Cancels what is still open when the agent has stopped, or is about to be. */
  cancelAll(): void {
    for (const [id, { withdraw }] of this.#pending) {
      this.#settle(id, { type: 'cancel' }).catch(ignore);
      withdraw();
    }
  }

  #handle({ method, params }: RpcRequest, turn: AcpTurn | undefined): Handling | undefined {
    if (method === 'session/request_permission')
      return turn ? this.#onPermission(parse(PermissionRequest, params), turn) : { result: CANCELLED };
    if (method === 'elicitation/create')
      return turn ? onForm(parse(FormRequest, params), turn) : { result: { action: 'cancel' } };
    if (!this.#launch.serveFiles) return undefined;
    if (method === 'fs/read_text_file')
      return { result: { content: readText(parse(ReadRequest, params), this.#settings) } };
    return method === 'fs/write_text_file' ? this.#onWrite(parse(WriteRequest, params), turn) : undefined;
  }

  #onPermission({ toolCall, options }: PermissionRequest, turn: AcpTurn): Handling {
    const { call, use } = turn.propose(toolCall);
    const { toolCallId } = call;
    // Ids and order differ between agents. An "always" would outlast the decision, and may be saved in settings.
    const choose = (kind: string): object | undefined => {
      const optionId = options.find((option) => option.kind === kind)?.optionId;
      return optionId === undefined ? undefined : { outcome: { outcome: 'selected', optionId } };
    };
    const allow = choose('allow_once');
    const reject = choose('reject_once') ?? CANCELLED;
    if (!allow) {
      const message = `"${use.name}" was refused, because the agent offered no way to allow it just once.`;
      turn.emit({ type: 'warning', data: { code: 'approval_refused', message } });
      return { result: reject };
    }
    // A host tool's call meets the mode when it arrives.
    if (isHostCall(call, this.#settings.tools) || this.#launch.dialect.isHarmless?.(call)) return { result: allow };
    const { name: tool, input, action, parentToolCallId } = use;
    return {
      ask: { kind: 'approval', tool, toolCallId, input, action, ...(parentToolCallId && { parentToolCallId }) },
      encode(reply) {
        if (reply.type !== 'approve') return reply.type === 'cancel' ? CANCELLED : reject;
        turn.tools.approve(toolCallId);
        return allow;
      },
    };
  }

  #onWrite(params: z.output<typeof WriteRequest>, turn: AcpTurn | undefined): Handling {
    if (!turn) throw new Error('No turn is running.');
    const { change, apply } = planWrite(params, this.#settings.cwd);
    const { path, diff } = change;
    const encode: Encoder = (reply) => {
      if (reply.type !== 'approve') throw new Error((reply.type === 'deny' && reply.reason) || 'The write was denied.');
      apply();
      turn.tools.wrote(path);
      turn.emit({ type: 'file.changed', data: change });
      return {};
    };
    if (turn.tools.mayWrite(path)) return { result: encode({ type: 'approve' }) };
    const action = { type: 'edit' as const, paths: [path], diff };
    return { ask: { kind: 'approval', tool: 'fs/write_text_file', action }, encode };
  }

  async #settle(id: RpcRequest['id'], reply: Reply): Promise<void> {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    try {
      return pending?.request.reply(pending.encode(reply));
    } catch (error) {
      return pending && refuse(pending.request, error);
    }
  }
}

function onForm(request: FormRequest, turn: AcpTurn): Handling {
  const { questions, fill } = readForm(request);
  if (questions.length === 0) return { result: { action: 'decline' } };
  return {
    ask: { kind: 'question', questions, ...turn.tools.parentOf(request.toolCallId) },
    encode: (reply) =>
      reply.type === 'answer'
        ? { action: 'accept', content: fill(reply.answers) }
        : { action: reply.type === 'cancel' ? 'cancel' : 'decline' },
  };
}

function parse<T>(schema: z.ZodType<T>, params: unknown): T {
  const { data } = schema.safeParse(params);
  if (data) return data;
  throw new RpcError({ code: RPC_CODES.invalidParams, message: 'The host could not read this request.' });
}

function refuse(request: RpcRequest, error: unknown): Promise<void> {
  return request.refuse(messageOf(error), error instanceof RpcError ? error.code : RPC_CODES.internal);
}

/** A write fails only when the process is gone, and the connection reports that. */
function ignore(): void {}
