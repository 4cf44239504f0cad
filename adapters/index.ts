export type * from '../machines/adapter.js';
export { type ErrorCode, ReinsError } from '../machines/errors.js';
export type { AgentEvent, Usage } from '../machines/events.js';
export type * from '../machines/process.js';
export type { Action, Ask, Question, Reply } from '../machines/requests.js';
export { type JsonObject, jsonLines } from './json-lines.js';
export { JsonRpc, RpcError, type RpcHandlers, type RpcRequest } from './json-rpc.js';
export { LineSplitter } from './process/line-splitter.js';
export { checkVersion } from './version.js';
