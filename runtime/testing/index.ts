export type { AgentProfile, MadeUpLogin, OfflineSettings, UsedHome } from './agent-profile.js';
export * from './conformance/index.js';
export { agentProfile } from './kinds/index.js';
export * from './model/index.js';
export * from './offline.js';
export * from './scenarios/index.js';
export { type AgentScript, type ScriptedAgent, scriptedAgent, type TurnScript } from './scripted-agent.js';
export type { AgentStep } from './scripted-turn.js';
export { SimulatedClock } from './simulated-clock.js';
