/** A `Claim`, as far as it shows who may write. */
type Claim = { sessionId: string; token: string };

/** What the store has of a session's conversations, other than their text. */
export interface CopyRecord {
  /** Rises by one with each write. */
  revision: number;
  /** The session's latest event when the copy was begun. */
  seq: number;
  /** Sealed. It says which parts there are. */
  manifest: string;
}

/** A sealed stretch of one part of a conversation, from a byte of that. */
export interface Piece {
  part: string;
  start: number;
  data: string;
}

/** Where the copies of the agents' own conversations are kept. They are deleted with their sessions. */
export interface ConversationStore {
  /** `isBehind` says that the agent has had a turn which ended after the copy was begun. */
  record(sessionId: string): Promise<(CopyRecord & { isBehind: boolean }) | undefined>;
  /** In order. */
  pieces(sessionId: string, part: string): Promise<Piece[]>;
  /** Replaces the revision before it, in one transaction. Fails with `conflict` for another, or for a stale claim. */
  save(claim: Claim, record: CopyRecord, added: Piece[], droppedParts: string[]): Promise<void>;
  remove(claim: Claim): Promise<void>;
}
