import type { Frame } from './frames.js';

/** One step of the main conversation. */
interface Step {
  id: string;
  /** Its text, by the frame that brought it. */
  texts: Map<string | undefined, string>;
  /** Whether it stopped at the output limit, so that the next step goes on from there. */
  isCut: boolean;
}

/** Joins an answer that the model had to continue after its output limit. Claude Code's result has only the last part. */
export class Answer {
  #steps: Step[] = [];

  /** All the text of an answer that was cut off at some point. Undefined for any other. */
  get text(): string | undefined {
    if (!this.#steps.some(({ isCut }) => isCut)) return undefined;
    return this.#steps.flatMap(({ texts }) => [...texts.values()]).join('');
  }

  /** Whether the model's last step stopped at the output limit. */
  get isCut(): boolean {
    return this.#steps.at(-1)?.isCut === true;
  }

  /** Takes the next frame. */
  follow(frame: Frame | undefined): void {
    if (frame?.type === 'system' && frame.subtype === 'init') this.#steps = [];
    if (frame?.type === 'assistant' && !frame.parent_tool_use_id) this.#add(frame);
    if (frame?.type !== 'stream_event' || frame.parent_tool_use_id) return;
    const { event, abandoned_blocks: abandoned } = frame;
    const last = this.#steps.at(-1);
    if (event.type === 'message_start') this.#stepOf(event.message.id);
    if (last && event.type === 'message_delta') last.isCut = event.delta?.stop_reason === 'max_tokens';
    if (abandoned?.from_block_index === 0) this.#steps.pop();
  }

  #add({ uuid, message, error, supersedes = [] }: Frame<'assistant'>): void {
    for (const { texts } of this.#steps) for (const replaced of supersedes) texts.delete(replaced);
    if (error) return;
    const step = this.#stepOf(message.id);
    step.isCut ||= message.stop_reason === 'max_tokens';
    step.texts.set(uuid, message.content.map((block) => (block?.type === 'text' ? block.text : '')).join(''));
    // What the model writes before a tool call is no part of its answer.
    if (message.content.some((block) => block?.type === 'tool_use')) this.#steps = [];
  }

  #stepOf(id: string): Step {
    const last = this.#steps.at(-1);
    if (last?.id === id) return last;
    const step: Step = { id, texts: new Map(), isCut: false };
    this.#steps = [...(last?.isCut ? this.#steps : []), step];
    return step;
  }
}
