import './api/bundled-require.js';

export { type HarnessAgentLike, type HarnessOptions, harnessAdapter } from '../adapters/harness/index.js';
export type { JsonSchema, ModelInfo } from '../machines/contract/abilities.js';
export type { Adapter, Auth, Billing } from '../machines/contract/adapter.js';
export type { Amount, Budget, BudgetRaise } from '../machines/contract/budgets.js';
export type { Capabilities, Support } from '../machines/contract/capabilities.js';
export { type ErrorCode, type ErrorInfo, ReinsError } from '../machines/contract/errors.js';
export {
  type EventData,
  type EventType,
  isTerminal,
  type Postponement,
  type ReinsEvent,
  type Rewind,
  type TerminalEvent,
  type TurnEnd,
} from '../machines/contract/events.js';
export {
  type Action,
  type Answers,
  type ApprovalAsk,
  ASK_KIND,
  type Denial,
  PERMISSION_MODES,
  type PermissionMode,
  type Question,
  type QuestionAsk,
  type Request,
  type RequestStatus,
  type Response,
} from '../machines/contract/requests.js';
export { RULE_TYPES, type Rule, type Rules } from '../machines/contract/rules.js';
export type { Clock, Timeouts } from '../machines/contract/timeouts.js';
export type { Usage } from '../machines/contract/usage.js';
export type { ChartData } from '../machines/graph/chart-data.js';
export { USAGE_KEYS, type UsageKey } from '../store/budget-store.js';
export type { HeldBy, RequestFilter, SessionFilter, SessionInfo, Store } from '../store/store.js';
export type {
  PlacedStep,
  WorkflowFilter,
  WorkflowInfo,
  WorkflowState,
  WorkflowStatus,
  WorkflowStep,
} from '../store/workflow-store.js';
export type { AgentChanges, AgentInfo, Agents, DeclaredAgent, KindInfo, NewAgent } from './api/agents.js';
export type { BudgetInfo, Budgets } from './api/budgets.js';
export * from './api/built-in.js';
export { createRuntime } from './api/create-runtime.js';
export type { Diagnosis } from './api/diagnose.js';
export type { Dispatcher } from './api/dispatcher.js';
export type { Lock } from './api/lock.js';
export { openStore } from './api/open-store.js';
export type { RunOptions } from './api/run/run.js';
export type { ResultOptions, RunResult } from './api/run/run-turn.js';
export type { Runtime } from './api/runtime.js';
export type { Session } from './api/session.js';
export type { SessionView, Snapshot } from './api/session-view.js';
export { Transcript, type TranscriptRow } from './api/transcript.js';
export type { Outcome, Turn, TurnOutcome, TurnText } from './api/turn.js';
export type { UsageQuery, UsageTotal } from './api/usage-totals.js';
export type { WorkflowClaim, WorkflowCommit } from './api/workflows/workflow-claim.js';
export type { WorkflowSnapshot, WorkflowView } from './api/workflows/workflow-view.js';
export type { Worktree, WorktreeSummary } from './api/worktree.js';
export type { Price } from './core/budgets/prices.js';
export type { Limits, WorkLimits } from './core/capacity/capacity.js';
export type { SessionStatus } from './core/events/sources.js';
export type { StreamOptions } from './core/events/streams.js';
export {
  type FilteredInspector,
  filterInspector,
  type Inspector,
  type InspectorFilter,
} from './core/inspection/filter-inspector.js';
export type { AskOptions, AskQuestion } from './core/options/ask-options.js';
export type { McpServerOptions } from './core/options/mcp-servers.js';
export type { Prompt, PromptPart } from './core/options/prompt.js';
export type { RewindOptions } from './core/options/rewind-options.js';
export { checkRule, mergeRules } from './core/options/rules.js';
export type { PlacedRun } from './core/options/run-opening.js';
export type { RuntimeOptions } from './core/options/runtime-options.js';
export type {
  AgentOptions,
  Decision,
  ForkOptions,
  RequestHandler,
  SessionOptions,
  SessionOverrides,
} from './core/options/session-options.js';
export type { SkillOption } from './core/options/skills.js';
export type { SteerOptions } from './core/options/steer-options.js';
export type { TurnOptions } from './core/options/turn-options.js';
export type { ExecutorOptions, LoginSource, WorkspaceOptions } from './core/options/workspace-options.js';
export type { Command, CommitOptions, ExecOptions, WorktreeOptions } from './core/options/worktree-options.js';
export type { PostedAsk } from './core/requests/asks.js';
export { suggestRule } from './core/rules/suggest-rule.js';
export type { SchemaSource } from './core/schema/compile-schema.js';
export type { FleetResponder, Fleets } from './core/session/fleets.js';
export type { Place } from './core/session/owner-calls.js';
export type { Retention } from './core/session/retention.js';
export { type Agent, agent } from './core/stored-agents/declared-agent.js';
export { type Tool, type ToolContext, tool } from './core/tools/tool.js';
export type { CommitResult } from './core/worktrees/commit.js';
export type { ExecResult } from './core/worktrees/exec.js';
