export type { AgentProfile, OfflineSettings } from './agent-profile.js';
export * from './conformance/index.js';
export { agentProfile } from './kinds/index.js';
export * from './model/index.js';
export * from './offline.js';
