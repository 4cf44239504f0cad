import { type Conversation, ReinsError } from '../../../machines/contract/index.js';
import type { CheckpointEntry } from '../../../store/checkpoint-entry.js';

/** Where a conversation is to be branched: before a mark, or else at its end. Without a conversation, a new one begins. */
export interface BranchPoint {
  conversation?: Conversation;
  before?: string;
}

/** A time in which a step changed the files. A turn has another after each prompt or wait. Without `after`, it lasts until now. */
export interface Span {
  id: string;
  before: string;
  after?: string;
  /** See `CheckpointEntry.shared`. So is any span whose own start or end was not recorded. */
  shared?: boolean;
}

/** A session's turns and rewinds in the order in which they happened, each with all that is known of it. */
export class CheckpointLog {
  readonly steps: CheckpointEntry[];
  /** Oldest first. What changed between two of them came from outside the session. */
  readonly #spans: Span[];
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
    this.#spans = spansIn(entries);
    let head: CheckpointEntry | undefined;
    for (const step of this.steps) {
      this.#heads.set(step, head);
      if (!step.rewind) head = step;
      else if (step.rewind.left) head = this.#heads.get(byId.get(step.rewind.to));
    }
    this.#heads.set(undefined, head);
  }

  find(id: string): CheckpointEntry | undefined {
    return this.steps.find((step) => step.id === id);
  }

  spansOf(step: CheckpointEntry): Span[] {
    return this.#spans.filter(({ id }) => id === step.id);
  }

  /** The spans of a step and of all that followed it. */
  spansSince(step: CheckpointEntry): Span[] {
    const ids = new Set(this.steps.slice(this.steps.indexOf(step)).map(({ id }) => id));
    const first = this.#spans.findIndex(({ id }) => ids.has(id));
    return first < 0 ? [] : this.#spans.slice(first);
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

function spansIn(entries: CheckpointEntry[]): Span[] {
  let parts: CheckpointEntry[] = [];
  for (const { id, before, after, shared, rewind } of entries) {
    // Each entry of a rewind replaces the one before.
    if (rewind) parts = parts.filter((part) => part.id !== id);
    if (rewind?.state === 'undone') continue;
    const last = parts.at(-1);
    if (after && !before && last?.id === id) last.after = after;
    else if (before || after) parts.push({ id, before, after, shared });
  }
  const spans: Span[] = [];
  for (const { id, after, shared, ...part } of parts) {
    // A host may die before a turn ends, and the agent may begin one by itself.
    const last = spans.at(-1);
    const before = part.before ?? last?.after;
    if (last) last.after ??= before;
    if (before) spans.push({ id, before, after, shared: shared || !part.before || !after });
  }
  return spans;
}
