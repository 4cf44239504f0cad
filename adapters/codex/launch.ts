import type { Files, Program } from '../../machines/contract/index.js';
import { foldersFromRoot, foldersUpFrom } from '../shared/instructions.js';
import type { CodexSettings } from './options.js';
import type { Route } from './route.js';
import { HOOK_SETTING, needsHook } from './rule-hook.js';

/** Codex. */
export const CODEX: Program = {
  label: 'Codex',
  command: 'codex',
  tested: '0.177.4',
  alsoTested: ['0.172.0'],
  install: 'npm install -g @openai/codex',
};

/** Most of these can act without asking, or work on after their turn. */
const FEATURES_OFF = [
  'apps',
  'browser_use',
  'computer_use',
  'config_tools',
  'exec_permission_approvals',
  'goals',
  'image_generation',
  'memories',
  // A skill's name alone does not tell the model when to use it.
  'omit_skill_descriptions',
  'plugins',
  'skill_mcp_dependency_install',
  'tool_suggest',
  // With this one, a turn never ends while the model's service is unreachable.
  'unbounded_connection_retries',
  'wake_on_agent_messages',
];

/** The ways in which Codex asks. */
const FEATURES_ON = [
  'default_mode_request_user_input',
  'request_permissions_tool',
  'tool_call_mcp_elicitation',
  'write_stdin_approval',
];

const SETTINGS = [
  ...FEATURES_ON.map((name) => `features.${name}=true`),
  ...FEATURES_OFF.map((name) => `features.${name}=false`),
  'web_search="disabled"',
  'notify=[]',
  'suppress_unstable_features_warning=true',
];

/** The names of the settings that every session has. */
export const PINNED = [...SETTINGS.map((setting) => setting.replace(/=.*/, '')), 'features.hooks'];

/** The command line of a session. Its settings outrank the user's and the repository's, and are saved nowhere. */
export async function buildArguments(files: Files, session: CodexSettings, { key, address }: Route): Promise<string[]> {
  const { cwd, trustWorkspace } = session;
  const settings = [
    ...SETTINGS,
    // The user's settings decide what marks a project's root, so it may be any folder above.
    trustWorkspace ? trust(await foldersFromRoot(files, cwd), 'trusted') : trust(foldersUpFrom(cwd), 'untrusted'),
    ...(needsHook(session) ? ['features.hooks=true', HOOK_SETTING] : trustWorkspace ? [] : ['features.hooks=false']),
    // With a key, the saved login is neither read nor written.
    ...(key ? ['cli_auth_credentials_store="ephemeral"'] : []),
    // Only the thread gets this address, so the search for models would take the key to OpenAI's.
    ...(address ? ['features.api_key_model_discovery=false'] : []),
  ];
  return ['app-server', ...settings.flatMap((setting) => ['-c', setting])];
}

/** Left undecided, a folder takes the trust that the user once gave it, or Codex records trust in the user's settings. */
function trust(folders: string[], level: string): string {
  return `projects={${folders.map((folder) => `${JSON.stringify(folder)}={trust_level="${level}"}`).join(',')}}`;
}
