import type { AgentEvent } from '../../../machines/contract/index.js';
import { describeByKind, type ToolUse } from '../actions.js';
import type { ToolCall } from '../frames.js';

interface KnownCall {
  use: ToolUse;
  announced: Promise<void>;
  announce(): void;
}

/** A turn's tool calls as Codex tells them. codex-acp leaves out some commands, and output that came before its stream. */
export class CodexCalls {
  readonly #known = new Map<string | undefined, KnownCall>();

  /** Forgets the last turn's. */
  clear(): void {
    this.#known.clear();
  }

  /** Takes an event of Codex's own, ahead of codex-acp's update on it. */
  note({ type, data }: AgentEvent): void {
    if (type === 'tool.started') {
      let announce = (): void => {};
      const announced = new Promise<void>((resolve) => (announce = resolve));
      const { name, input, action = { type: 'tool' } } = data;
      this.#known.set(data.toolCallId, { use: { name, input, action, changes: [] }, announced, announce });
    }
    if (type === 'file.changed') this.#known.get(data.toolCallId)?.use.changes.push(data);
    const ended = type === 'tool.completed' && this.#known.get(data.toolCallId);
    if (!ended) return;
    ended.use.result = data;
    void ended.announced.then(() => this.#known.delete(data.toolCallId));
  }

  /** Describes a call that codex-acp has announced. */
  describe(call: ToolCall): ToolUse {
    const known = this.#known.get(call.toolCallId);
    known?.announce();
    return known?.use ?? describeByKind(call);
  }

  /** Resolves once a call's `tool.started` is out, which a request about it must follow. */
  async announced(toolCallId: string | undefined): Promise<void> {
    await this.#known.get(toolCallId)?.announced;
  }
}
