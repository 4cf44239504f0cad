import type { AgentEvent, ApprovalAsk } from '../../../machines/contract/index.js';

/**
 * Finds the reads and edits that failed without a request. An agent that was told to keep denied paths out of its
 * searches may refuse such a call by itself, and that refusal belongs in the turn's `denied` too.
 */
export class OwnRefusals {
  readonly #record: (call: ApprovalAsk) => void;
  readonly #unasked = new Map<string | undefined, ApprovalAsk>();

  /** `record` lists a call if a rule denies it. */
  constructor(record: (call: ApprovalAsk) => void) {
    this.#record = record;
  }

  noteEvent({ type, data }: AgentEvent): void {
    if (type === 'tool.started' && (data.action?.type === 'read' || data.action?.type === 'edit'))
      this.#unasked.set(data.toolCallId, { kind: 'approval', tool: data.name, action: data.action });
    if (type !== 'tool.completed') return;
    const call = this.#unasked.get(data.toolCallId);
    this.#unasked.delete(data.toolCallId);
    if (call && data.isError) this.#record(call);
  }

  noteRequest(toolCallId: string | undefined): void {
    this.#unasked.delete(toolCallId);
  }
}
