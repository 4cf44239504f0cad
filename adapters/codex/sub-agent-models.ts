import type { JsonRpc } from '../shared/json-rpc.js';
import { ignoreLoss } from './failures.js';
import type { Notice } from './frames.js';
import { ThreadModel } from './replies.js';

/** The model of each sub-agent's thread, which its reports of usage do not name. A thread outlasts its turn. */
export class SubAgentModels {
  readonly #rpc: JsonRpc;
  readonly #models = new Map<string | undefined, string>();

  constructor(rpc: JsonRpc) {
    this.#rpc = rpc;
  }

  of(threadId: string | undefined): string | undefined {
    return this.#models.get(threadId);
  }

  /** Takes the model from the call that spawns a sub-agent, in any thread's notification. */
  notice(notice: Notice | undefined): void {
    if (notice?.method !== 'item/started' && notice?.method !== 'item/completed') return;
    const { item } = notice.params;
    if (item.type === 'subAgentActivity') this.#set(item.agentThreadId, item.model);
    if (item.type === 'collabAgentToolCall') for (const id of item.receiverThreadIds) this.#set(id, item.model);
  }

  /** Asks Codex while a sub-agent's first model call is under way. No frame names the model of one from before a resume. */
  read(threadId: string): void {
    this.#rpc
      .request('thread/read', { threadId })
      .then((reply) => this.#set(threadId, ThreadModel.parse(reply).thread.model))
      .catch(ignoreLoss);
  }

  #set(threadId: string, model: string | null | undefined): void {
    if (model) this.#models.set(threadId, model);
  }
}
