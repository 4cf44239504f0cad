import { type Conversation, ReinsError } from '../../../machines/contract/index.js';
import type { CheckpointEntry } from '../../../store/checkpoint-entry.js';

/** Where a conversation is to be branched: before a mark, or else at its end. Without a conversation, a new one begins. */
export interface BranchPoint {
  conversation?: Conversation;
  before?: string;
}

/** A session's turns and rewinds in the order in which they happened, each with all that is known of it. */
export class CheckpointLog {
  readonly steps: CheckpointEntry[];
  /** The last turn that the model knew before each step, and under `undefined` the last that it knows now. */
  readonly #heads = new Map<CheckpointEntry | undefined, CheckpointEntry | undefined>();

  constructor(entries: CheckpointEntry[]) {
    const byId = new Map<string, CheckpointEntry>();
    for (const entry of entries) {
      // A turn that goes on after a usage limit began where it first did.
      const { after: _after, rewind: _rewind, ...start } = byId.get(entry.id) ?? { id: entry.id };
      if (entry.rewind?.state === 'undone') byId.delete(entry.id);
      else byId.set(entry.id, { ...byId.get(entry.id), ...entry, ...start });
    }
    this.steps = [...byId.values()];
    let head: CheckpointEntry | undefined;
    let recorded: CheckpointEntry | undefined;
    for (const step of this.steps) {
      // A host may die before a turn ends, and the agent may begin one by itself.
      if (recorded) recorded.after ??= step.before;
      if (step.after) step.before ??= recorded?.after;
      if (step.before) recorded = step;
      this.#heads.set(step, head);
      if (!step.rewind) head = step;
      else if (step.rewind.left) head = this.#heads.get(byId.get(step.rewind.to));
    }
    this.#heads.set(undefined, head);
  }

  find(id: string): CheckpointEntry | undefined {
    return this.steps.find((step) => step.id === id);
  }

  /** The ids of the turns that the model knew before a step, or knows now, oldest first. */
  turnsBefore(step?: CheckpointEntry): string[] {
    const ids: string[] = [];
    for (let turn = this.#heads.get(step); turn; turn = this.#heads.get(turn)) ids.push(turn.id);
    return ids.reverse();
  }

  /** How to get the conversation as it was before a step. `current` is the session's own, if it has one. */
  pointBefore(step: CheckpointEntry, current: Conversation | undefined): BranchPoint {
    if (step.rewind?.left) return step.rewind.left;
    // A step that left the conversation alone stands where the next one does.
    if (step.hadHistory === undefined) {
      const next = this.steps[this.steps.indexOf(step) + 1];
      return next ? this.pointBefore(next, current) : { conversation: current };
    }
    if (!step.hadHistory) return {};
    if (step.mark === undefined) {
      const cause = `The agent did not say where turn "${step.id}" begins in its conversation, as when it begins one by itself`;
      throw new ReinsError('history_unavailable', `${cause}. Choose the turn before it.`, { turnId: step.id });
    }
    const hasIt = (before?: CheckpointEntry): boolean => this.turnsBefore(before).includes(step.id);
    const dropped = hasIt() ? undefined : this.steps.findLast((other) => other.rewind?.left && hasIt(other));
    return { conversation: dropped?.rewind?.left?.conversation ?? current, before: step.mark };
  }
}
