import type { z } from 'zod';
import { type AgentSettings, type Ask, type Files, messageOf, type Reply } from '../../machines/contract/index.js';
import { type JsonRpc, RpcError, type RpcRequest } from '../shared/json-rpc.js';
import type { ToolUse } from './actions.js';
import { RPC_CODES } from './failures.js';
import { planWrite, readText } from './files.js';
import { FormRequest, PermissionRequest, ReadRequest, WriteRequest } from './frames.js';
import { isHostCall } from './host-tools.js';
import type { RefusalMeta } from './preload/names.js';
import type { Launch } from './preset.js';
import { readForm } from './questions.js';
import type { AcpTurn } from './turn.js';

/** Gives the result for the agent, or throws its refusal. */
type Encoder = (reply: Reply) => object | Promise<object>;

/** A request that waits for the turn to decide, or with no `ask` counts as approved. */
type Decision = { ask?: Ask | Promise<Ask>; encode: Encoder };

/** A request is answered without the turn, or by a decision, which may wait for a look at the files. */
type Handling = { result: object | Promise<object> } | Decision | Promise<Decision>;

const CANCELLED = { outcome: { outcome: 'cancelled' } };

/** Gives each of the agent's requests exactly one reply, from the turn where a decision is needed. */
export class Requests {
  readonly #launch: Launch;
  readonly #settings: AgentSettings;
  readonly #files: Files;
  readonly #rpc: JsonRpc;
  readonly #pending = new Map<RpcRequest['id'], { request: RpcRequest; encode: Encoder; withdraw(): void }>();
  /** The latest work on served files. It never rejects. */
  #fileWork: Promise<unknown> = Promise.resolve();

  constructor(launch: Launch, settings: AgentSettings, files: Files, rpc: JsonRpc) {
    this.#rpc = rpc;
    this.#files = files;
    this.#launch = launch;
    this.#settings = settings;
  }

  /** Serves a request, whichever session it names: a sub-agent may have its own. False if the method is unknown. */
  serve(request: RpcRequest, turn: AcpTurn | undefined): boolean {
    try {
      const handling = this.#handle(request, turn);
      if (!handling) request.refuse('The host does not support this method.').catch(ignore);
      else if (handling instanceof Promise) this.#decideLater(request, handling, turn);
      else if ('result' in handling) answer(request, () => handling.result).catch(ignore);
      else this.#decide(request, handling, turn);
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

  #decide(request: RpcRequest, { ask, encode }: Decision, turn: AcpTurn | undefined): void {
    // The turn may reply before `ask` returns.
    this.#pending.set(request.id, { request, encode, withdraw: () => withdraw?.() });
    const withdraw = ask && turn?.ask(ask, (reply) => this.#settle(request.id, reply));
    if (!ask) this.#settle(request.id, { type: 'approve' }).catch(ignore);
  }

  /** The request may be withdrawn or cancelled meanwhile. */
  #decideLater(request: RpcRequest, decision: Promise<Decision>, turn: AcpTurn | undefined): void {
    const encode = (): never => {
      throw new RpcError({ code: RPC_CODES.cancelled, message: 'Request cancelled' });
    };
    this.#pending.set(request.id, { request, encode, withdraw: ignore });
    decision
      .then((found) => this.#pending.has(request.id) && this.#decide(request, found, turn))
      .catch((error: unknown) => {
        this.#pending.delete(request.id);
        refuse(request, error).catch(ignore);
      });
  }

  /** An agent need not wait for one reply before its next request, and two writes must not mix. */
  #inOrder<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#fileWork.then(work);
    this.#fileWork = done.catch(ignore);
    return done;
  }

  #handle({ method, params }: RpcRequest, turn: AcpTurn | undefined): Handling | undefined {
    if (method === 'session/request_permission')
      return turn ? this.#onPermission(parse(PermissionRequest, params), turn) : { result: CANCELLED };
    if (method === 'elicitation/create')
      return turn ? onForm(parse(FormRequest, params), turn) : { result: { action: 'cancel' } };
    if (!this.#launch.serveFiles) return undefined;
    if (method === 'fs/read_text_file') {
      const wanted = parse(ReadRequest, params);
      return { result: this.#inOrder(async () => ({ content: await readText(this.#files, wanted, this.#settings) })) };
    }
    return method === 'fs/write_text_file' ? this.#onWrite(parse(WriteRequest, params), turn) : undefined;
  }

  #onPermission({ toolCall, options }: PermissionRequest, turn: AcpTurn): Handling {
    const { call, use, inspected } = turn.propose(toolCall);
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
    const { dialect } = this.#launch;
    if (turn.outrunsBudget && dialect.isUnmetered?.(call)) {
      const message = `"${use.name}" was refused, because a budget could not see what it spends in time.`;
      turn.emit({ type: 'warning', data: { code: 'approval_refused', message } });
      return { result: reject };
    }
    // A host tool's call meets the mode when it arrives.
    const free = isHostCall(call, this.#settings.tools) || dialect.isHarmless?.(call);
    const decide = ([isFree, askRule]: [boolean | undefined, string | undefined]): Decision => {
      if (isFree && !askRule) return { encode: () => allow };
      const askOf = ({ name: tool, input, action, parentToolCallId }: ToolUse): Ask => ({
        kind: 'approval',
        tool,
        toolCallId,
        input,
        action,
        ...(parentToolCallId && { parentToolCallId }),
        ...(askRule && { askRule }),
      });
      return {
        ask: inspected?.then(askOf) ?? askOf(use),
        encode: (reply) => {
          if (reply.type === 'cancel') return CANCELLED;
          if (reply.type === 'deny' && reply.reason) return explained(reject, { toolCallId, reason: reply.reason });
          if (reply.type !== 'approve') return reject;
          const approve = (): object => {
            turn.tools.approve(toolCallId);
            return allow;
          };
          const decline = (error: unknown): object => explained(reject, { toolCallId, reason: messageOf(error) });
          if (!dialect.prepareFor) return approve();
          return Promise.resolve(inspected ?? use)
            .then((found) => dialect.prepareFor?.(found, this.#rpc))
            .then(approve, decline);
        },
      };
    };
    const askRule = dialect.askRuleOf?.(call, use);
    return askRule instanceof Promise || free instanceof Promise
      ? Promise.all([free, askRule]).then(decide)
      : decide([free, askRule]);
  }

  async #onWrite(params: z.output<typeof WriteRequest>, turn: AcpTurn | undefined): Promise<Decision> {
    if (!turn) throw new Error('No turn is running.');
    const isApproved = turn.tools.takeWrite(params.path);
    const { change, apply } = await this.#inOrder(() => planWrite(this.#files, params, this.#settings.cwd));
    const { path, diff } = change;
    const encode: Encoder = async (reply) => {
      if (reply.type !== 'approve') throw new Error((reply.type === 'deny' && reply.reason) || 'The write was denied.');
      await this.#inOrder(apply);
      turn.tools.wrote(path);
      turn.emit({ type: 'file.changed', data: change });
      return {};
    };
    if (isApproved) return { encode };
    const action = { type: 'edit' as const, paths: [path], diff };
    return { ask: { kind: 'approval', tool: 'fs/write_text_file', action }, encode };
  }

  async #settle(id: RpcRequest['id'], reply: Reply): Promise<void> {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    if (pending) await answer(pending.request, () => pending.encode(reply));
  }
}

/** Sends a result, at once if it is there, or else the refusal that takes its place. */
async function answer(request: RpcRequest, resultOf: () => object | Promise<object>): Promise<void> {
  try {
    const result = resultOf();
    return request.reply(result instanceof Promise ? await result : result);
  } catch (error) {
    return refuse(request, error);
  }
}

/** The protocol has no field for a reason. A preset's preload reads this one, and any other agent may. */
function explained(refusal: object, reins: RefusalMeta['reins']): object {
  return { ...refusal, _meta: { reins } };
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
