export { type HarnessAgentLike, type HarnessOptions, harnessAdapter } from '../adapters/harness/index.js';
export type { JsonSchema, ModelInfo } from '../machines/abilities.js';
export type { Adapter, Auth, Billing } from '../machines/adapter.js';
export type { Capabilities, Support } from '../machines/capabilities.js';
export { type ErrorCode, type ErrorInfo, ReinsError } from '../machines/errors.js';
export {
  type EventData,
  type EventType,
  isTerminal,
  type ReinsEvent,
  type TerminalEvent,
  type TurnEnd,
  type Usage,
} from '../machines/events.js';
export {
  type Action,
  type Answers,
  type ApprovalAsk,
  type Denial,
  PERMISSION_MODES,
  type PermissionMode,
  type Question,
  type QuestionAsk,
  type Request,
  type RequestStatus,
  type Response,
} from '../machines/requests.js';
export type { Clock, Timeouts } from '../machines/timeouts.js';
export type { HeldBy, RequestFilter, SessionFilter, SessionInfo, Store } from '../store/store.js';
export { type Agent, agent } from './agent.js';
export type { AgentChanges, AgentInfo, Agents, DeclaredAgent, KindInfo, NewAgent } from './agents/agents.js';
export * from './built-in.js';
export type { Limits, WorkLimits } from './capacity/capacity.js';
export { createRuntime } from './create-runtime.js';
export type { Diagnosis } from './diagnose.js';
export type { Dispatcher } from './dispatcher.js';
export type { Place } from './mailbox.js';
export { openStore } from './open-store.js';
export type { McpServerOptions } from './options/mcp-servers.js';
export type { ExecutorOptions, LoginSource, WorkspaceOptions } from './options/place-options.js';
export type { Prompt, PromptPart } from './options/prompt.js';
export type { Inspector, RuntimeOptions } from './options/runtime-options.js';
export type {
  AgentOptions,
  ForkOptions,
  RequestHandler,
  SessionOptions,
  SessionOverrides,
} from './options/session-options.js';
export type { SkillOption } from './options/skills.js';
export type { TurnOptions } from './options/turn-options.js';
export type { Worktree } from './places/worktree.js';
export type { SessionStatus } from './reading/sources.js';
export type { StreamOptions } from './reading/streams.js';
export type { Retention } from './retention.js';
export type { RunOptions, RunResult } from './run.js';
export type { Runtime } from './runtime.js';
export type { SchemaSource } from './schema/compile-schema.js';
export type { Session } from './session.js';
export type { SessionView, Snapshot } from './session-view.js';
export { type Tool, type ToolContext, tool } from './tools/tool.js';
export { Transcript, type TranscriptRow } from './transcript.js';
export type { Outcome, Turn, TurnOutcome, TurnText } from './turn.js';
