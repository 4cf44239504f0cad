import type { AgentHost, AgentTurn, Ask, Reply } from '../../machines/contract/index.js';
import type { JsonRpc, RpcRequest } from '../shared/json-rpc.js';
import { ignoreRefusal } from './failures.js';
import type { Address, ServerRequest } from './frames.js';
import { developerMessage } from './instructions.js';
import type { PatchFolders } from './patch-folders.js';
import { proposedPatch } from './patches.js';
import { describeRequest } from './requests.js';
import type { SubAgents } from './sub-agents.js';
import type { Thread } from './thread.js';
import type { Translator } from './translator.js';

/** What requests need of their turn. */
interface RequestParts {
  turn: Pick<AgentTurn, 'ask'>;
  thread: Thread;
  rpc: JsonRpc;
  files: AgentHost['files'];
  subAgents: SubAgents;
  folders: PatchFolders;
  ended: Promise<void>;
  translatorOf(threadId: string): Translator;
  /** The thread of one of the turn's runs, or of a sub-agent's. */
  threadOf(runId: string): string | undefined;
}

/** Raises the requests of one turn and its sub-agents, and gives Codex the replies. */
export class TurnRequests {
  readonly #parts: RequestParts;
  /** How to take back each of Codex's requests that waits for a reply. */
  readonly #requests = new Map<unknown, () => void>();

  constructor(parts: RequestParts) {
    this.#parts = parts;
  }

  /** Takes back a request that Codex no longer waits for. */
  withdraw(requestId: unknown): void {
    this.#requests.get(requestId)?.();
  }

  /** Raises one of Codex's requests on the turn. */
  serve(known: ServerRequest, { threadId = this.#parts.thread.id }: Address, request: RpcRequest): void {
    const { turn, thread, files, subAgents, folders, translatorOf } = this.#parts;
    const translator = translatorOf(threadId);
    const { ask, encode } = describeRequest(known, {
      workspace: thread.cwd,
      patchOf: (id) => proposedPatch(files, translator.changesOf(id), thread.cwd),
      nameTool: thread.nameTool,
      claimCall: (name, input) => translator.claimCall(name, input),
    });
    const attribute = (bare: Ask): Ask => ({ ...bare, ...subAgents.attribution(threadId) });
    // The turn may reply before `ask` returns.
    this.#requests.set(request.id, () => withdraw());
    const withdraw = turn.ask(ask instanceof Promise ? ask.then(attribute) : attribute(ask), async (reply) => {
      const result = encode(reply);
      this.#requests.delete(request.id);
      if (reply.type === 'approve' && known.method === 'item/fileChange/requestApproval') {
        await folders.make(known.params.itemId, translator.changesOf(known.params.itemId));
      }
      await this.explain(reply, threadId);
      await request.reply(result);
    });
  }

  /** Raises a request that Codex has not made itself, for one of the turn's runs. `signal` withdraws it. */
  screen(ask: Ask, runId: string, signal?: AbortSignal): Promise<Reply> {
    const { turn, subAgents, ended, threadOf } = this.#parts;
    const threadId = threadOf(runId);
    return new Promise((resolve) => {
      const withdraw = turn.ask({ ...ask, ...subAgents.attribution(threadId) }, async (reply) => {
        // A refusal that came before the interrupt would let the model go on.
        if (reply.type === 'cancel') void ended.then(() => resolve(reply));
        else resolve(reply);
      });
      signal?.addEventListener('abort', () => {
        withdraw();
        resolve({ type: 'cancel' });
      });
    });
  }

  /** No reply to Codex can carry a reason, so it goes to the model as a message after the tool's result. */
  async explain(reply: Reply, threadId: string): Promise<void> {
    if (reply.type !== 'deny' || !reply.reason) return;
    const { rpc, thread } = this.#parts;
    const tell = (id: string, whose: string): Promise<unknown> =>
      rpc.request(
        'thread/inject_items',
        developerMessage(id, `${whose} request was declined. The reason: ${reply.reason}`),
      );
    // The sub-agents of most models take messages only from other agents.
    await tell(threadId, 'Your')
      .catch(() => threadId !== thread.id && tell(thread.id, "A sub-agent's"))
      .catch(ignoreRefusal);
  }
}
