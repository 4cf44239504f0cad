// What Reins turns off in each CLI. A baseline turns off the same, so that the CLI does the same work for both sides.

export const CLAUDE_TOOLS =
  'Agent AskUserQuestion Bash Edit Glob Grep NotebookEdit Read WebFetch WebSearch Write'.split(' ');

export const CODEX_FEATURES = Object.fromEntries(
  'api_key_model_discovery apps browser_use computer_use goals hooks image_generation plugins tool_suggest'
    .split(' ')
    .map((name) => [name, false]),
);

export const SWITCHES = {
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
  CLAUDE_CODE_DISABLE_CRON: '1',
  GEMINI_CLI_NO_RELAUNCH: 'true',
  OPENCODE_DISABLE_AUTOUPDATE: '1',
  OPENCODE_DISABLE_FFF: '1',
  OPENCODE_DISABLE_FILEWATCHER: '1',
};
