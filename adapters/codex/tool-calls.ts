import type { Action } from '../../machines/contract/index.js';
import type { Item } from './frames.js';
import type { ToolNamer } from './mcp-servers.js';
import { withoutShell } from './own-shell.js';
import { patchAction } from './patches.js';

/** A tool call under the name that the model knows it by. `output` and `isError` count once it has completed. */
interface ToolCall {
  name: string;
  input: unknown;
  action: Action;
  output: string;
  isError: boolean;
  /** An MCP result's own. */
  extras?: { structuredContent?: unknown; _meta?: Record<string, unknown> };
}

/** Codex reports these calls by their effect. A sub-agent's own end is no call. */
const ACTIVITIES = new Map([
  ['started', 'spawn_agent'],
  ['interacted', 'send_message'],
  ['interrupted', 'interrupt_agent'],
]);

/** The tool call that an item is, if it is one. */
export function toolCallOf(item: Item, nameTool: ToolNamer): ToolCall | undefined {
  const isError = 'status' in item && item.status !== 'completed';
  switch (item.type) {
    case 'commandExecution': {
      const { command, cwd, aggregatedOutput: output = '' } = item;
      return {
        name: 'exec_command',
        input: { command, cwd },
        action: { type: 'command', command: withoutShell(command) },
        output,
        isError,
      };
    }
    case 'fileChange': {
      const { changes } = item;
      return { name: 'apply_patch', input: { changes }, action: patchAction(changes), output: '', isError };
    }
    case 'imageView': {
      const { path } = item;
      return { name: 'view_image', input: { path }, action: { type: 'read', paths: [path] }, output: '', isError };
    }
    case 'mcpToolCall': {
      const { server, tool, result, error, arguments: input } = item;
      const output = error?.message ?? result?.content.map(({ type, text }) => text ?? `[${type}]`).join('\n') ?? '';
      const { structuredContent = null, _meta } = result ?? {};
      const extras = { ...(structuredContent !== null && { structuredContent }), ...(_meta && { _meta }) };
      return { name: nameTool(server, tool), input, action: { type: 'tool' }, output, isError, extras };
    }
    case 'webSearch': {
      // Codex says what was searched for only afterwards.
      const output = item.action?.url ?? item.query ?? '';
      return { name: 'web_search', input: {}, action: { type: 'network' }, output, isError };
    }
    case 'subAgentActivity': {
      const name = ACTIVITIES.get(item.kind);
      return name
        ? { name, input: { agent: item.agentPath }, action: { type: 'tool' }, output: '', isError }
        : undefined;
    }
    case 'collabAgentToolCall': {
      const name = item.tool === 'wait' ? 'wait_agent' : item.tool.replace(/[A-Z]/g, '_$&').toLowerCase();
      return { name, input: { prompt: item.prompt }, action: { type: 'tool' }, output: '', isError };
    }
    default:
      return undefined;
  }
}
