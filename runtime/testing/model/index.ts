export type {
  ModelRequest,
  ModelToolResult,
  Script,
  ScriptedError,
  ScriptedErrorKind,
  ScriptedMessage,
  ScriptedReply,
  ScriptedText,
  ScriptedToolCall,
  ScriptedUsage,
} from './script.js';
export { type ScriptedModel, type ScriptedModelOptions, startScriptedModel } from './scripted-model.js';
