import { z } from 'zod';
import { type AgentTurn, messageOf, type Part, ReinsError } from '../../../machines/contract/index.js';
import type { CodexConnection } from '../../codex/connection.js';
import { JsonRpc, RpcError, type RpcRequest } from '../../shared/json-rpc.js';
import type { Extension, SideChannel } from '../preset.js';
import type { CodexCalls } from './codex-calls.js';
import { RelayedTurn } from './codex-turn.js';

/** These change nothing and call no model, so they are passed on as they are. */
const READS = new Set([
  'account/read',
  'config/read',
  'configRequirements/read',
  'permissionProfile/list',
  'thread/read',
]);

const INVALID_REQUEST = -32600;

const Input = z.union([
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ url: z.string() }).transform(({ url }): Part => {
    const [, mediaType, data] = /^data:(.*?);base64,(.*)/s.exec(url) ?? [];
    return { type: 'image', mediaType, data } as Part;
  }),
]);
const Prompt = z.object({ input: z.array(Input), model: z.string().optional() });
const Opening = z.object({ ephemeral: z.literal(false).optional() });
const Thread = z.object({ thread: z.looseObject({ modelProvider: z.string() }) });
const Models = z.looseObject({ data: z.array(z.looseObject({ id: z.string() })), nextCursor: z.string().nullish() });

/** What codex-acp takes for Codex. It gets the session's one thread, and cannot change a setting, a login or a policy. */
export class Relay implements SideChannel {
  readonly rpc: JsonRpc;
  readonly #codex: CodexConnection;
  readonly #threadId: string;
  readonly #calls: CodexCalls;
  #turn?: RelayedTurn;
  #isLinked = false;

  constructor(write: (line: string) => Promise<void>, codex: CodexConnection, threadId: string, calls: CodexCalls) {
    this.#codex = codex;
    this.#threadId = threadId;
    this.#calls = calls;
    this.rpc = new JsonRpc(write, { request: (request) => void this.#serve(request), notification() {} });
  }

  checkLink(): void {
    if (this.#isLinked) return;
    const cause = 'codex-acp started a Codex of its own, which no permission mode would hold';
    throw new ReinsError('launch_failed', `${cause}. Its wrapper must leave a CODEX_PATH that is set as it is.`);
  }

  begin(turn: AgentTurn, extend: (extension: Extension) => void): void {
    this.#calls.clear();
    this.#turn = new RelayedTurn(turn, {
      codex: this.#codex,
      calls: this.#calls,
      extend,
      notify: (method, params) => void this.rpc.notify(method, { ...params, threadId: this.#threadId }),
    });
  }

  async cancel(): Promise<void> {
    await this.#turn?.cancel();
  }

  async #serve(request: RpcRequest): Promise<void> {
    this.#isLinked = true;
    try {
      if (request.method === 'turn/start' && this.#turn) this.#turn.start(Prompt.parse(request.params), request);
      else await request.reply(await this.#answer(request));
    } catch (error) {
      await request.refuse(messageOf(error), error instanceof RpcError ? error.code : INVALID_REQUEST);
    }
  }

  async #answer({ method, params }: RpcRequest): Promise<unknown> {
    if (READS.has(method)) return this.#codex.rpc.request(method, params);
    if (method === 'initialize') return {};
    if (method === 'model/list') return this.#models(params);
    if (method === 'turn/steer' && this.#turn) return this.#turn.steer(Prompt.parse(params).input);
    // An ephemeral thread is for a model call of codex-acp's own.
    if (/^thread\/(start|resume)$/.test(method) && Opening.safeParse(params).success) return this.#thread();
    throw new Error(`Reins does not pass ${method} on to Codex.`);
  }

  async #thread(): Promise<object> {
    const { thread } = Thread.parse(await this.#codex.rpc.request('thread/read', { threadId: this.#threadId }));
    return { thread, model: this.#codex.resolveModel(), modelProvider: thread.modelProvider, reasoningEffort: null };
  }

  /** codex-acp switches only to a listed model, and must be able to go back to the session's. */
  async #models(params: unknown): Promise<object> {
    const page = Models.parse(await this.#codex.rpc.request('model/list', params));
    const id = this.#codex.resolveModel();
    if (page.nextCursor || page.data.some((model) => model.id === id)) return page;
    return { ...page, data: [...page.data, { ...page.data[0], id, model: id, displayName: id, isDefault: false }] };
  }
}
