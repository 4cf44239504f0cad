import type { Program } from '../../machines/adapter.js';
import type { ClaudeSettings } from './options.js';

/** The permission modes rest on protocol fields that no earlier release is known to honour. */
export const CLAUDE_CODE: Program = {
  label: 'Claude Code',
  tested: '2.1.358',
  minimum: '2.1.358',
  install: 'npm install -g @anthropic-ai/claude-code',
};

/**
 * The built-in tools on offer. The others schedule work, outlive a turn, or act without asking, as the worktree
 * tools do. Naming the wanted ones also keeps out what a later release adds.
 */
export const TOOLS = 'Agent,AskUserQuestion,Bash,Edit,Glob,Grep,NotebookEdit,Read,WebFetch,WebSearch,Write';

/** The native mode in which Claude Code asks. Every one of our modes runs on it. */
export const ASKING_MODE = 'default';

/** The command line of a session. Values are joined to their flags, so that none can be read as a flag. */
export function buildArguments(settings: ClaudeSettings, nativeId: string, resume: boolean): string[] {
  const { allowedTools, disallowedTools, maxTurns, effort, autoCompactTokens, partialMessages, sandbox } =
    settings.providerOptions;
  const nativeSettings = {
    disableClaudeAiConnectors: true,
    // Left to itself, Claude Code runs commands unconfined when it cannot set the sandbox up.
    sandbox: sandbox && { ...sandbox, failIfUnavailable: true },
  };
  return [
    '--print',
    '--verbose',
    '--input-format=stream-json',
    '--output-format=stream-json',
    '--permission-prompt-tool=stdio',
    `--permission-mode=${ASKING_MODE}`,
    `--tools=${TOOLS}`,
    '--disable-slash-commands',
    '--forward-subagent-text',
    `--settings=${JSON.stringify(nativeSettings)}`,
    ...(settings.trustWorkspace ? ['--setting-sources=project,local'] : ['--setting-sources=', '--strict-mcp-config']),
    // A session may be reopened with another `auth`.
    ...(resume ? [`--resume=${nativeId}`, '--allow-account-switch'] : [`--session-id=${nativeId}`]),
    ...(partialMessages ? ['--include-partial-messages'] : []),
    ...flag('model', settings.model),
    ...flag('effort', effort),
    ...flag('max-turns', maxTurns),
    ...flag('autocompact', autoCompactTokens),
    ...allowedTools.flatMap((rule) => flag('allowedTools', rule)),
    ...disallowedTools.flatMap((rule) => flag('disallowedTools', rule)),
  ];
}

function flag(name: string, value: string | number | undefined): string[] {
  return value === undefined ? [] : [`--${name}=${value}`];
}
