export type { ContinuedSession } from './continue-waiting.js';
export { createHandler, type Handler } from './handler.js';
export { type Listener, type ListenOptions, listen } from './listen.js';
export { type MachineWatch, watchMachines } from './machine-watch.js';
export type { Authorize, Caller, HandlerOptions, WorktreePolicy } from './options.js';
export type {
  AgentBody,
  BudgetBody,
  ChartBody,
  ChoicesBody,
  ErrorBody,
  MachinesBody,
  SessionBody,
  SnapshotBody,
  SuggestionBody,
} from './schemas.js';
export type { WorkflowBody, WorkflowDetailBody } from './workflow-schemas.js';
export type { WorktreeBody } from './worktree-schemas.js';
