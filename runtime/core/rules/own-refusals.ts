import type { AgentEvent, ApprovalAsk } from '../../../machines/contract/index.js';

/**
 * Finds the reads and edits that failed without a request. An agent that was told to keep denied paths out of its
 * searches may refuse such a call by itself, and that refusal belongs in the turn's `denied` too.
 */
export class OwnRefusals {
  readonly #record: (call: ApprovalAsk) => Promise<void>;
  readonly #unasked = new Map<string | undefined, ApprovalAsk>();
  readonly #recording = new Set<Promise<unknown>>();

  /** `record` lists a call if a rule denies it. */
  constructor(record: (call: ApprovalAsk) => Promise<void>) {
    this.#record = record;
  }

  /** Set while the files of a failed call are being looked at. It never rejects. */
  get pending(): Promise<unknown> | undefined {
    return this.#recording.size > 0 ? Promise.all(this.#recording) : undefined;
  }

  noteEvent({ type, data }: AgentEvent): void {
    if (type === 'tool.started' && (data.action?.type === 'read' || data.action?.type === 'edit'))
      this.#unasked.set(data.toolCallId, { kind: 'approval', tool: data.name, action: data.action });
    if (type !== 'tool.completed') return;
    const call = this.#unasked.get(data.toolCallId);
    this.#unasked.delete(data.toolCallId);
    if (!call || !data.isError) return;
    const recording: Promise<unknown> = this.#record(call)
      .catch(() => {})
      .then(() => this.#recording.delete(recording));
    this.#recording.add(recording);
  }

  noteRequest(toolCallId: string | undefined): void {
    this.#unasked.delete(toolCallId);
  }
}
