import type { Program } from '../../machines/contract/index.js';
import { ANSWER_TOOL, HOST_PREFIX } from './extension/messages.js';
import type { ModelName } from './model-name.js';
import type { PiSettings } from './options.js';
import { SEARCH_TOOLS } from './owner-rules.js';

/** Pi. */
export const PI: Program = {
  label: 'Pi',
  command: 'pi',
  tested: '1.11.0',
  alsoTested: ['1.6.0'],
  install: 'npm install -g @earendil-works/pi-coding-agent',
};

/** What one launch runs on, beside the session's settings. */
export interface LaunchPlan {
  nativeId: string;
  sessionDir: string;
  model?: ModelName;
  thinking?: string;
  /** A file with text for the system prompt. */
  promptFile?: string;
  /** The entry of our first extension. */
  entryFile: string;
  /** Our last extension. */
  mainFile: string;
  /** The file of the conversation to branch. */
  forkOf?: string;
  skillsFolder?: string;
  /** The tools that the owner's settings switch off. */
  toolsOff: string[];
}

const MCP_TOOLS = ['mcp__*', 'list_mcp_resources', 'list_mcp_resource_templates', 'read_mcp_resource'];

/** The command line of a session. */
export function buildArguments(settings: PiSettings, plan: LaunchPlan): string[] {
  const { trustWorkspace, providerOptions } = settings;
  const { excludeTools, extensions, ephemeral, offline } = providerOptions;
  return [
    ...flag('mode', 'rpc'),
    // Pi follows an instructions file that is a link to anywhere.
    ...(trustWorkspace ? ['--approve'] : ['--no-approve', '--no-extensions', '--no-context-files']),
    '--no-skills',
    ...flag('skill', plan.skillsFolder),
    '--no-prompt-templates',
    '--no-themes',
    ...[plan.entryFile, ...extensions, plan.mainFile].flatMap((path) => flag('extension', path)),
    ...flag('session-id', plan.nativeId),
    ...flag('fork', plan.forkOf),
    // Without this flag Pi takes the folder from the repository's settings, trusted or not.
    ...(ephemeral ? ['--no-session'] : flag('session-dir', plan.sessionDir)),
    ...flag('provider', plan.model?.provider),
    ...flag('model', plan.model?.id),
    ...flag('thinking', plan.thinking),
    ...flag('append-system-prompt', plan.promptFile),
    ...flag('tools', offeredTools(settings).join(',')),
    ...flag('exclude-tools', [...excludeTools, ...plan.toolsOff].join(',')),
    ...(offline ? ['--offline'] : []),
  ];
}

/** A list of the only tools on offer would also hide those that the session's other options ask for. */
function offeredTools({ tools: hostTools, mcpServers, inheritMcpServers, providerOptions }: PiSettings): string[] {
  const { tools } = providerOptions;
  if (!tools) return SEARCH_TOOLS.map((tool) => `+${tool}`);
  const hasServers = inheritMcpServers || Object.keys(mcpServers).length > 0;
  const mcp = hasServers && !tools.some((tool) => tool.startsWith('mcp__')) ? MCP_TOOLS : [];
  return [...tools, ...hostTools.map(({ name }) => HOST_PREFIX + name), ...mcp, ANSWER_TOOL];
}

function flag(name: string, value: string | undefined): string[] {
  return value ? [`--${name}`, value] : [];
}
