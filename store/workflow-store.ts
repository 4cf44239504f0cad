import type { HeldBy } from './held-by.js';

/** `active` lasts until the machine has ended or been cancelled, whether or not a process runs it. */
export type WorkflowStatus = 'active' | 'completed' | 'failed' | 'cancelled';

/** The active states of a machine, as XState gives them. */
export type WorkflowState = string | { [region: string]: WorkflowState | undefined };

/** What a listing shows of a workflow. It has none of the machine's context. */
export interface WorkflowInfo {
  id: string;
  /** The id of its machine. */
  machine: string;
  status: WorkflowStatus;
  state: WorkflowState;
  /** Whether a runtime runs it now. An active one that is not live is suspended. */
  live: boolean;
  /** Who runs it, while it is live. */
  heldBy?: HeldBy;
  /** Whether one of its turns or asks has a request that waits for a response. */
  needsInput: boolean;
  owner?: string;
  /** Rises with each commit. */
  version: number;
  createdAt: number;
  updatedAt: number;
  /** Its place in the listing, for the filter's `after`. */
  cursor: string;
}

/** Narrows `listWorkflows`. Every field that is set must match. */
export interface WorkflowFilter {
  /** The workflow's id. */
  id?: string | undefined;
  /** The start of its id. */
  idPrefix?: string | undefined;
  /** The id of its machine. */
  machine?: string | undefined;
  /** Its status. */
  status?: WorkflowStatus | undefined;
  /** Its `owner` label. */
  owner?: string | undefined;
  /** Whether one of its turns or asks has a request that waits for a response. */
  needsInput?: boolean | undefined;
  /** Has a step in this session. */
  sessionId?: string | undefined;
  /** The most to return. Default: all. */
  limit?: number | undefined;
  /** The `cursor` of the last workflow of the page before. */
  after?: string | undefined;
}

/** A turn or an ask that a workflow has begun. Its session is not pruned while the workflow is active. */
export interface WorkflowStep {
  sessionId: string;
  turnId: string;
}

/** A step, with the id of the state of the workflow's machine that began it. */
export interface PlacedStep extends WorkflowStep {
  stateId: string;
}

/** A workflow's row. `saved` is absent for an id that is new, or whose workflow has been deleted. */
export interface WorkflowRecord {
  /** How many workflows of this id have been deleted. */
  generation: number;
  saved?: {
    machine: string;
    status: WorkflowStatus;
    owner?: string;
    snapshot: string;
    chart: string;
    sealed: string | null;
  };
}

/** One period of ownership of a workflow. Writes under any other token are refused. */
export interface WorkflowToken {
  id: string;
  token: string;
}

/** One commit of a workflow. */
export interface WorkflowWrite extends Omit<NonNullable<WorkflowRecord['saved']>, 'chart'> {
  /** The JSON of its machine's chart, unless the store has that. */
  chart?: string;
  state: WorkflowState;
  /** The steps that have begun since the last commit. */
  steps: PlacedStep[];
  /** The keys of the messages whose events the snapshot includes. */
  taken: number[];
  at: number;
}

/** An event for a workflow's owner. One without an event says that the workflow has been cancelled. */
export interface WorkflowMessage {
  key: number;
  workflowId: string;
  event?: { type: string };
  /** When it was sent, or 0 if that is not stored. */
  at: number;
}

/** Where workflows are kept. Each method that names a workflow which does not exist fails with `not_found`. */
export interface WorkflowStore {
  /** Takes an id, unless its workflow has ended. Fails with `workflow_owned`. */
  claim(claim: WorkflowToken, heldBy: HeldBy): Promise<WorkflowRecord>;
  /** Writes nothing if the workflow has been `cancelled`, or the claim is `stale`. */
  save(claim: WorkflowToken, write: WorkflowWrite): Promise<'saved' | 'cancelled' | 'stale'>;
  /** If this fails, the claim still counts as ended in this store, and elsewhere once this store is closed. */
  release(claim: WorkflowToken): Promise<void>;
  /** Most recently updated first. */
  list(filter: WorkflowFilter): Promise<WorkflowInfo[]>;
  /** Those of these workflows that exist. */
  listed(ids: string[]): Promise<WorkflowInfo[]>;
  /** The JSON of the latest snapshot. */
  snapshot(id: string): Promise<string>;
  /** The JSON of its machine's chart at the latest commit. */
  chart(id: string): Promise<string>;
  /** Oldest first. With `unsettled`, only those whose session has an open turn or request. */
  steps(id: string, unsettled?: boolean): Promise<PlacedStep[]>;
  /** Leaves the JSON of an event for its owner, or for its next one. Fails with `workflow_ended`. */
  post(id: string, event: string, at: number): Promise<void>;
  /** The messages for the workflows that are held through this store, oldest first. */
  messages(): Promise<WorkflowMessage[]>;
  /** False if it had ended. */
  cancel(id: string, at: number): Promise<boolean>;
  /** Deletes a workflow that has ended. Fails with `conflict` if it is active, and with `workflow_owned` until its owner has let go. */
  remove(id: string): Promise<void>;
}
