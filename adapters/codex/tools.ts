import type { Action } from '../../machines/requests.js';
import type { Item } from './frames.js';
import { patchAction } from './patches.js';

/** A tool call under the name that the model knows it by. `output` and `isError` count once it has completed. */
export interface ToolCall {
  name: string;
  input: unknown;
  action: Action;
  output: string;
  isError: boolean;
}

/** The tool call that an item is, if it is one. */
export function toolCallOf(item: Item): ToolCall | undefined {
  const isError = 'status' in item && item.status !== 'completed';
  switch (item.type) {
    case 'commandExecution': {
      const { command, cwd, aggregatedOutput: output = '' } = item;
      return { name: 'exec_command', input: { command, cwd }, action: { type: 'command', command }, output, isError };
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
      return { name: mcpToolName(server, tool), input, action: { type: 'tool' }, output, isError };
    }
    default:
      return undefined;
  }
}

/** The name of an MCP server's tool. */
export function mcpToolName(server: string, tool: string): string {
  return `mcp__${server}__${tool}`;
}
