import type { Auth, JsonSchema, ProcessSpec, Program } from '../../machines/contract/index.js';
import type { Configuration } from './configuration.js';
import type { Environment } from './environment.js';
import { type Instructions, sourceFlags } from './instructions.js';
import { type ClaudeSettings, loadsOthersCode } from './options.js';
import { hidingRules } from './owner-rules.js';

/** Claude Code. */
export const CLAUDE_CODE: Program = {
  label: 'Claude Code',
  command: 'claude',
  tested: '2.1.358',
  alsoTested: ['2.1.334'],
  install: 'npm install -g @anthropic-ai/claude-code',
};

/**
 * The built-in tools on offer. The others schedule work, outlive a turn, or act without asking, as the worktree
 * tools do. Naming the wanted ones also keeps out what a later release adds.
 */
export const TOOLS = 'Agent,AskUserQuestion,Bash,Edit,Glob,Grep,NotebookEdit,Read,WebFetch,WebSearch,Write';

/** The native mode in which Claude Code asks. Every one of our modes runs on it. */
export const ASKING_MODE = 'default';

/** The tool by which the model gives a typed answer. */
export const ANSWER_TOOL = 'StructuredOutput';

/** With these flags, Claude Code takes settings from `initialize`, and so from no file or argument. */
export const SETTINGS_BY_STDIN = ['--await-initialize', '--initialize-fields=settings'];

/** A session may be reopened with another `auth`. A release that lacks this flag allows that anyway. */
export const ACCOUNT_SWITCH = '--allow-account-switch';

/** What one process starts with. */
export interface Launch {
  nativeId: string;
  resume: boolean;
  model?: string;
  schema?: JsonSchema;
  hasAccountSwitch?: boolean;
}

/** Hands over the credential in `auth` where no command can read it: Claude Code closes the descriptor at its start. */
export function credentialByDescriptor(auth: Auth, env: Environment): Pick<ProcessSpec, 'env' | 'secret'> {
  if (typeof auth === 'string' || 'credential' in auth) return { env };
  const [name, secret] = 'apiKey' in auth ? ['API_KEY', auth.apiKey] : ['OAUTH_TOKEN', auth.oauthToken];
  return { env: { ...env, [`CLAUDE_CODE_${name}_FILE_DESCRIPTOR`]: '3' }, secret };
}

/** The settings that outrank every file but a managed one. `usersServers` are the names of the user's own MCP servers. */
export function buildSettings(
  settings: ClaudeSettings,
  owners: Configuration['owners'],
  usersServers: string[],
): object {
  const { sandbox, settings: given } = settings.providerOptions;
  const denied = (settings.inheritMcpServers ? [] : usersServers).map((serverName) => ({ serverName }));
  const permissions = Object(given?.permissions);
  const joined = (list: 'deny' | 'ask'): unknown[] => [permissions[list] ?? [], owners.permissions[list]].flat();
  return {
    ...owners,
    disableClaudeAiConnectors: true,
    disableBundledSkills: true,
    ...given,
    env: { ...owners.env, ...Object(given?.env) },
    permissions: { ...permissions, ...owners.permissions, deny: joined('deny'), ask: joined('ask') },
    // The commands in a skill's text would run without passing our hook.
    disableSkillShellExecution: true,
    // This stops the hooks of a plugin that was given for its skills, and leaves ours.
    ...(settings.skillBundles.length > 0 && !loadsOthersCode(settings) && { disableAllHooks: true }),
    ...(denied.length > 0 && { deniedMcpServers: [given?.deniedMcpServers ?? [], denied].flat() }),
    // Left to itself, Claude Code runs commands unconfined when it cannot set the sandbox up.
    ...(sandbox && { sandbox: { ...sandbox, failIfUnavailable: true } }),
  };
}

/** The command line of a process. Values are joined to their flags, so that none can be read as a flag. */
export function buildArguments(
  settings: ClaudeSettings,
  { nativeId, resume, model, hasAccountSwitch = true }: Launch,
  instructions: Instructions,
): string[] {
  const { allowedTools, disallowedTools, maxTurns, effort, autoCompactTokens, plugins, extraArgs } =
    settings.providerOptions;
  const hasSkills = settings.skills.length + settings.skillBundles.length + plugins.length > 0;
  const tools = [TOOLS, ...(hasSkills ? ['Skill'] : []), ...(settings.background ? ['TaskStop'] : [])];
  return [
    '--print',
    '--verbose',
    '--input-format=stream-json',
    '--output-format=stream-json',
    '--permission-prompt-tool=stdio',
    `--permission-mode=${ASKING_MODE}`,
    ...SETTINGS_BY_STDIN,
    `--tools=${tools.join(',')}`,
    ...(hasSkills || settings.providerOptions.expandPrompts ? [] : ['--disable-slash-commands']),
    '--forward-subagent-text',
    ...sourceFlags(instructions),
    ...(loadsOthersCode(settings) ? [] : ['--strict-mcp-config']),
    ...(resume ? [`--resume=${nativeId}`] : [`--session-id=${nativeId}`]),
    ...(resume && hasAccountSwitch ? [ACCOUNT_SWITCH] : []),
    // Only the stream has a step's output tokens, and why it stopped.
    '--include-partial-messages',
    ...flag('model', model),
    ...flag('effort', effort),
    ...flag('max-turns', maxTurns),
    ...flag('autocompact', autoCompactTokens),
    ...allowedTools.flatMap((rule) => flag('allowedTools', rule)),
    ...[...disallowedTools, ...hidingRules(settings)].flatMap((rule) => flag('disallowedTools', rule)),
    ...Object.entries(extraArgs ?? {}).map(([name, value]) => (value === null ? `--${name}` : `--${name}=${value}`)),
  ];
}

function flag(name: string, value: string | number | undefined): string[] {
  return value === undefined ? [] : [`--${name}=${value}`];
}
