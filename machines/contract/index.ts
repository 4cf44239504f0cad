// The vocabulary that the charts, the adapters, the store and the runtime share.

export * from './abilities.js';
export type * from './adapter.js';
export * from './budgets.js';
export * from './capabilities.js';
export * from './errors.js';
export * from './events.js';
export * from './nesting.js';
export type * from './process.js';
export * from './requests.js';
export * from './rules.js';
export * from './saved-conversation.js';
export * from './timeouts.js';
export * from './usage.js';
