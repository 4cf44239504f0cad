import type { AgentEvent } from '../../machines/contract/index.js';
import type { Frame } from './frames.js';
import { ANSWER_TOOL } from './launch.js';

interface StreamedBlock {
  /** Ours for text and thinking, where each block is a message. The tool call's for a tool. */
  id: string;
  index: number;
  type: string;
  /** A tool's. */
  name?: string;
  /** Whether any of its text or thinking went out. */
  shown: boolean;
  /** Whether its `assistant` frame has come. */
  recorded: boolean;
}

/** Turns the stream of one model step after another into deltas, and ties each finished block to its deltas. */
export class MessageStream {
  #apiId = '';
  #blocks: StreamedBlock[] = [];

  /** The events of a stream frame, or `undefined` for a delta that we do not know. */
  translate({ event, abandoned_blocks: abandoned }: Frame<'stream_event'>): AgentEvent[] | undefined {
    if (event.type === 'content_block_delta') return this.#delta(event.delta);
    if (abandoned) return this.#discard(({ index }) => index >= abandoned.from_block_index);
    if (event.type === 'content_block_start') {
      const { type, name, id = `${this.#apiId}:${event.index}` } = event.content_block;
      this.#blocks.push({ id, index: event.index, type, name, shown: false, recorded: false });
    }
    if (event.type !== 'message_start') return [];
    const discarded = this.discardUnfinished();
    this.#apiId = event.message.id;
    this.#blocks = [];
    return discarded;
  }

  /** Notes that a block is finished. Returns the id of its deltas, if it had any. */
  record(apiId: string, type: string): string | undefined {
    const block = this.#blocks.at(-1);
    if (apiId !== this.#apiId || block?.type !== type || block.recorded) return undefined;
    block.recorded = true;
    return block.shown ? block.id : undefined;
  }

  /** Voids the deltas of blocks that will never be finished. */
  discardUnfinished(): AgentEvent[] {
    return this.#discard(({ recorded }) => !recorded);
  }

  #discard(isVoid: (block: StreamedBlock) => boolean): AgentEvent[] {
    const shown = this.#blocks.filter((block) => block.shown && isVoid(block));
    this.#blocks = this.#blocks.filter((block) => !isVoid(block));
    return shown.map(({ id }) => ({ type: 'message.discarded', data: { messageId: id } }));
  }

  #delta(delta: { type: string; text?: string; thinking?: string; partial_json?: string }): AgentEvent[] | undefined {
    const block = this.#blocks.at(-1);
    const text = delta.text ?? delta.thinking ?? delta.partial_json;
    if (text === '' || delta.type === 'signature_delta' || block?.name === ANSWER_TOOL) return [];
    if (!block || text === undefined) return undefined;
    if (delta.type === 'input_json_delta') return [{ type: 'tool.input', data: { toolCallId: block.id, text } }];
    if (delta.type !== 'text_delta' && delta.type !== 'thinking_delta') return undefined;
    block.shown = true;
    const type = delta.type === 'text_delta' ? 'message.delta' : 'thinking.delta';
    return [{ type, data: { messageId: block.id, text } }];
  }
}
