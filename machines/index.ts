export type {
  ActorContext,
  ActorEvent,
  ActorInput,
  ActorMemory,
  ActorReport,
  GivenSteer,
  QueuedPrompt,
  TurnCommand,
} from './charts/actor-setup.js';
export type { AgentCommand, AgentReply, AgentReport } from './charts/agent-messages.js';
export * from './charts/ask-actor-machine.js';
export * from './charts/ask-machine.js';
export * from './charts/backlog-machine.js';
export * from './charts/catch-up-machine.js';
export * from './charts/command-machine.js';
export * from './charts/continuation-machine.js';
export * from './charts/copy-machine.js';
export * from './charts/delivery-machine.js';
export type { StepFailure } from './charts/effects.js';
export * from './charts/focus-machine.js';
export * from './charts/handler-machine.js';
export * from './charts/journal-machine.js';
export * from './charts/limit-machine.js';
export * from './charts/lock-machine.js';
export * from './charts/own-work-machine.js';
export * from './charts/placement-machine.js';
export * from './charts/query-machine.js';
export * from './charts/request-machine.js';
export * from './charts/retry-machine.js';
export * from './charts/rewind-machine.js';
export * from './charts/runtime-machine.js';
export { sessionActorMachine } from './charts/session-actor-machine.js';
export { sessionMachine } from './charts/session-machine.js';
export type { SessionEnd, SessionEvent, SessionInput } from './charts/session-setup.js';
export * from './charts/startup-machine.js';
export * from './charts/tool-call-machine.js';
export { turnActorMachine } from './charts/turn-actor-machine.js';
export { turnMachine } from './charts/turn-machine.js';
export type { Review, TurnEvent, TurnMachineInput } from './charts/turn-types.js';
export type { StopReason, TurnCause, TurnMachineOutput } from './charts/turn-verdict.js';
export * from './charts/wait-machine.js';
export * from './charts/workflow-machine.js';
export * from './charts/worktree-machine.js';
export * from './contract/abilities.js';
export type * from './contract/adapter.js';
export * from './contract/capabilities.js';
export * from './contract/errors.js';
export * from './contract/events.js';
export { nestsTooDeep } from './contract/nesting.js';
export type * from './contract/process.js';
export * from './contract/requests.js';
export type * from './contract/saved-conversation.js';
export { SECRET_OPTIONS } from './contract/secret-options.js';
export { type Clock, DEFAULT_TIMEOUTS, type Timeouts } from './contract/timeouts.js';
export { NO_USAGE, totalUsage, type Usage } from './contract/usage.js';
export { stateNodes } from './graph/declared.js';
