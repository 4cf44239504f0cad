import type { HeldBy } from './held-by.js';

/** A worktree's options as stored, in the form of a session's. */
export interface WorktreeOptionsRecord {
  plain: Record<string, unknown>;
  sealed: string | null;
}

/** A worktree that belongs to no one session. */
export interface WorktreeRecord {
  id: string;
  options: WorktreeOptionsRecord;
}

/** The right to make the worktree of an id. Writes under any other token are refused. */
export interface WorktreeToken {
  id: string;
  token: string;
}

/** What an id had when it was claimed. With `isReady` nothing was claimed. Otherwise any options are a dead maker's. */
export interface WorktreeFinding {
  isReady: boolean;
  options?: WorktreeOptionsRecord;
}

/** Where the worktrees of `createWorktree` are kept. */
export interface WorktreeStore {
  /** Fails with `conflict` while a living process makes it. A dead one's processes are ended. */
  claim(claim: WorktreeToken, heldBy: HeldBy): Promise<WorktreeFinding>;
  /** Stores what is about to be made. Fails with `conflict` if the claim is stale. */
  plan(claim: WorktreeToken, options: WorktreeOptionsRecord): Promise<void>;
  /** Ends a claim with the worktree ready. Fails with `conflict` if the claim is stale. */
  keep(claim: WorktreeToken): Promise<void>;
  /** Ends a claim, and frees the id. If this fails, the claim counts as a dead one. */
  release(claim: WorktreeToken): Promise<void>;
  /** The ids whose makers have died on this machine. */
  abandoned(): Promise<string[]>;
  /** Those that are ready, newest first. */
  list(filter: { id?: string }): Promise<WorktreeRecord[]>;
  /** Forgets one that is ready. */
  remove(id: string): Promise<void>;
}
