import type { Conversation, Rewind } from '../machines/contract/index.js';

/** What has been learned of one turn or rewind. A session's entries are only ever added to, and those of one id add up. */
export interface CheckpointEntry {
  id: string;
  /** The checkpoints of the files around it. */
  before?: string;
  after?: string;
  /** With `before`: the changes up to the next checkpoint may be the turn's or a person's. */
  shared?: true;
  /** Where a turn begins in the agent's conversation. See `AgentTurn.mark`. */
  mark?: string;
  /** Whether the conversation had anything before it. Absent for a turn that the agent never took. */
  hadHistory?: boolean;
  rewind?: StoredRewind;
}

/** A rewind, from the moment that it may change a file. */
export interface StoredRewind {
  /** It is `stuck` if it could neither be finished nor undone. */
  state: 'pending' | 'done' | 'undone' | 'stuck';
  /** The turn or rewind that it goes back to. */
  to: string;
  /** Present if it changes the conversation: the one that it leaves, if there was one. */
  left?: { conversation?: Conversation };
  /** Present once it is done. */
  result?: Rewind;
}
