export type { TurnCommand } from '../../machines/index.js';
export type { Host } from './agent-logic.js';
export {
  type AskActorInput,
  type AskActorLogic,
  type AskActorSnapshot,
  type AskActorState,
  fromAsk,
} from './from-ask.js';
export { type ForkActorInput, fromFork, fromRewind, type RewindActorInput } from './from-rewind.js';
export {
  fromSession,
  type SessionActorDefaults,
  type SessionActorEvent,
  type SessionActorInput,
  type SessionActorLogic,
  type SessionActorSnapshot,
  type SessionActorState,
  type SessionCommand,
} from './from-session.js';
export {
  type AgentActorContext,
  fromTurn,
  type TurnActorInput,
  type TurnActorLogic,
  type TurnActorOptions,
  type TurnActorSnapshot,
  type TurnActorState,
} from './from-turn.js';
export {
  type CommitActorInput,
  type ExecActorInput,
  fromCommit,
  fromExec,
  fromWorktree,
  type WorktreeActorInput,
} from './from-worktree.js';
export type { AgentActorEvent } from './turn-work.js';
export { startWorkflow, type WorkflowOptions } from './workflow/start-workflow.js';
export type { StoredMachine } from './workflow/stored-machine.js';
export { effectKey } from './workflow-scope.js';
