import { HOST_TOOL_SERVER, type ToolDefinition } from '../../machines/contract/index.js';
import type { ToolCall } from './frames.js';

const QUALIFIED = new RegExp(`^(?:mcp_+)?${HOST_TOOL_SERVER}(?:__|[_./:])(.+)$`);

/** The host tool that an agent's name for a tool seems to mean. It may come from a title, so it grants nothing. */
export function hostToolNamed(name: string, tools: readonly ToolDefinition[]): string | undefined {
  const bare = QUALIFIED.exec(name)?.[1];
  return tools.find((tool) => tool.name === bare)?.name;
}

/** Whether a call is certainly of a host tool. No server's name has `__` in it, so this form has one reading. */
export function isHostCall({ name }: ToolCall, tools: readonly ToolDefinition[]): boolean {
  return tools.some((tool) => name === `mcp__${HOST_TOOL_SERVER}__${tool.name}`);
}
