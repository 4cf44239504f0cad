import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ReinsError } from '../../../machines/errors.js';
import type { PresetSettings } from '../options.js';
import { type GeminiSettings, readSettings, readText } from './gemini-settings.js';

/**
 * Our rules, at the top of their tier. Naming the wanted tools keeps out sub-agents, whose calls do not
 * reach an ACP client, and whatever a later release adds. A rule for the shell needs a pattern: without one, Gemini CLI
 * runs the commands that it deems harmless. The search tools name no path, and Gemini CLI confines them itself.
 */
const POLICY = `
[[rule]]
toolName = "run_shell_command"
argsPattern = '"is_background":true'
decision = "deny"
priority = 999

[[rule]]
toolName = "run_shell_command"
argsPattern = '"command":'
decision = "ask_user"
priority = 998

[[rule]]
toolName = ["read_file", "write_file", "replace", "web_fetch", "google_web_search", "mcp_*"]
decision = "ask_user"
priority = 998

[[rule]]
toolName = ["glob", "grep_search", "list_directory"]
decision = "allow"
priority = 998

[[rule]]
toolName = "*"
decision = "deny"
priority = 997
`;

/** The policy of a session. Of the skills that Gemini CLI finds, only the session's own load. */
export function policyOf({ skills }: PresetSettings): string {
  if (skills.length === 0) return POLICY;
  return `${POLICY}
[[rule]]
toolName = "activate_skill"
argsPattern = '"name":"(${skills.map(({ name }) => name).join('|')})"'
decision = "allow"
priority = 998
`;
}

const SYSTEM_FOLDER = process.platform === 'darwin' ? '/Library/Application Support/GeminiCli' : '/etc/gemini-cli';

const WIDENING_FLAG = /^--(include-?directories|(admin-?)?policy|skip-?trust)/i;

/** Refuses what would outrank our rules or the caller's key, and cannot be switched off. */
export function checkOtherRules(settings: PresetSettings): void {
  const { permissions, auth, providerOptions } = settings;
  const flag = providerOptions.args.find((argument) => WIDENING_FLAG.test(argument));
  if (flag && permissions === 'read-only') {
    const cause = `${flag} in providerOptions.args can widen the mode, which read-only forbids`;
    throw new ReinsError('invalid_options', `${cause}. Remove it or use a wider mode.`);
  }
  const refuse = (file: string, what: string): never => {
    const cause = `${file} ${what}, so Gemini CLI would not ask as ${permissions} requires`;
    throw new ReinsError('invalid_options', `${cause}. Remove that, or use allow-all.`);
  };
  for (const file of settingsFiles(settings)) {
    const found = readSettings(file);
    const login = found.security?.auth?.selectedType ?? 'gemini-api-key';
    if (auth !== 'inherit' && login !== 'gemini-api-key') {
      const cause = `${file} selects the login "${login}", which would replace the key in auth`;
      throw new ReinsError('billing_route', `${cause}. Remove that, or pass auth: 'inherit'.`);
    }
    const name = permissions === 'allow-all' ? undefined : wideningSetting(found);
    if (name) refuse(file, `sets ${name}`);
  }
  const allowing = permissions === 'allow-all' ? undefined : systemPolicies().find(hasAllowRule);
  if (allowing) refuse(allowing, 'has a rule that allows');
}

/** The settings that Gemini CLI loads beside ours. */
export function settingsFiles({ cwd, trustWorkspace, inheritedEnv, env }: PresetSettings): string[] {
  const variables = { ...inheritedEnv, ...env };
  const system = variables.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(SYSTEM_FOLDER, 'settings.json');
  const defaults = variables.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || join(dirname(system), 'system-defaults.json');
  return [system, defaults, ...(trustWorkspace ? [join(cwd, '.gemini', 'settings.json')] : [])];
}

function wideningSetting({ mcpServers, context, tools }: GeminiSettings): string | undefined {
  const trusted = Object.keys(mcpServers).find((name) => mcpServers[name]?.trust);
  if (trusted !== undefined) return `mcpServers.${trusted}.trust`;
  if ([context?.includeDirectories ?? []].flat().length > 0) return 'context.includeDirectories';
  // An edit that does not match is not asked about, and a model could then make it match.
  return (tools?.disableLLMCorrection ?? true) === true ? undefined : 'tools.disableLLMCorrection';
}

function systemPolicies(): string[] {
  const folder = join(SYSTEM_FOLDER, 'policies');
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith('.toml')).map((name) => join(folder, name));
}

function hasAllowRule(file: string): boolean {
  return /^[^#\n]*decision["']?\s*=\s*["']+allow/m.test(readText(file));
}
