import { Answer } from '../../claude/answer.js';
import { type Evidence, noteEvidence, turnFailure } from '../../claude/failures.js';
import type { Frame } from '../../claude/frames.js';
import type { JsonObject } from '../../shared/json-lines.js';
import type { Extension } from '../preset.js';
import { TurnUsage } from './claude-code-usage.js';

/** Reads from Claude Code's own frames what its adapter does not say of each model step. */
export class Steps {
  readonly usage = new TurnUsage();
  #answer = new Answer();
  #evidence: Evidence = { acted: false };
  /** The id of each message of this run, by the frame that brought it. */
  readonly #messageIds = new Map<string | undefined, string>();

  /** Takes the next frame. */
  follow(frame: Frame | undefined, raw: JsonObject): Extension {
    this.#answer.follow(frame);
    noteEvidence(this.#evidence, frame);
    const events = this.usage.add(frame).map((event) => (frame?.type === 'result' ? { ...event, raw } : event));
    if (frame?.type === 'assistant') {
      this.#messageIds.set(frame.uuid, frame.message.id);
      return { events, replaced: frame.supersedes?.flatMap((uuid) => this.#messageIds.get(uuid) ?? []) };
    }
    if (frame?.type !== 'result') return { events };
    const { text, isCut } = this.#answer;
    const failed = frame.is_error ? turnFailure(frame, this.#evidence) : undefined;
    this.#answer = new Answer();
    this.#evidence = { acted: false };
    this.#messageIds.clear();
    return { events, text, failed, stopReason: isCut ? 'max_tokens' : frame.stop_reason };
  }
}
