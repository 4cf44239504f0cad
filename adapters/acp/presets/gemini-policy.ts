import { dirname, join, resolve } from 'node:path';
import { type Files, type PermissionMode, ReinsError, restrictionsIn } from '../../../machines/contract/index.js';
import { refuseRules } from '../../shared/rules.js';
import type { PresetSettings } from '../options.js';
import { type GeminiSettings, readSettings } from './gemini-owner-settings.js';

const WIDENING_FLAG = /^--(include-?directories|(admin-?)?policy|skip-?trust)/i;

/** The settings that Gemini CLI loads beside ours, by file. */
export type OtherSettings = ReadonlyMap<string, GeminiSettings>;

/** Refuses an argument that would outrank our rules. */
export function checkArguments({ permissions, rules, providerOptions }: PresetSettings): void {
  const flag = providerOptions.args.find((argument) => WIDENING_FLAG.test(argument));
  if (flag)
    refuseRules(restrictionsIn(rules), `${flag} in providerOptions.args can let Gemini CLI act unasked. Remove that`);
  if (flag && permissions === 'read-only') {
    const cause = `${flag} in providerOptions.args can widen the mode, which read-only forbids`;
    throw new ReinsError('invalid_options', `${cause}. Remove it or use a wider mode.`);
  }
}

/** Reads what would outrank our rules and cannot be switched off. The result refuses a mode that would then not hold. */
export async function modeGuard(
  files: Files,
  others: OtherSettings,
  settings: PresetSettings,
): Promise<(mode: PermissionMode) => void> {
  const faults = [...others].flatMap(([file, found]) => {
    const name = wideningSetting(found);
    return name ? `${file} sets ${name}` : [];
  });
  const policies = join(systemFolder(settings), 'policies');
  for (const name of await files.list(policies)) {
    const file = join(policies, name);
    if (name.endsWith('.toml') && hasAllowRule(await files.read(file))) faults.push(`${file} has a rule that allows`);
  }
  if (faults[0]) refuseRules(restrictionsIn(settings.rules), `${faults[0]}, so Gemini CLI would not ask. Remove that`);
  return (mode) => {
    if (mode === 'allow-all' || faults.length === 0) return;
    const cause = `${faults[0]}, so Gemini CLI would not ask as ${mode} requires`;
    throw new ReinsError('invalid_options', `${cause}. Remove that, or use allow-all.`);
  };
}

/** Reads the system's settings, and those of a trusted repository. */
export async function readOtherSettings(files: Files, settings: PresetSettings): Promise<OtherSettings> {
  const { cwd, trustWorkspace, inheritedEnv, env } = settings;
  const variables = { ...inheritedEnv, ...env };
  const system = variables.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(systemFolder(settings), 'settings.json');
  const defaults = variables.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || join(dirname(system), 'system-defaults.json');
  const paths = [system, defaults, ...(trustWorkspace ? [join(cwd, '.gemini', 'settings.json')] : [])];
  return new Map(
    await Promise.all(paths.map(async (path) => [path, await readSettings(files, resolve(cwd, path))] as const)),
  );
}

/** An agent that does not share the host's loopback is on another machine, and that runs Linux. */
export function systemFolder({ ports }: PresetSettings): string {
  const onMac = process.platform === 'darwin' && ports === 'shared';
  return onMac ? '/Library/Application Support/GeminiCli' : '/etc/gemini-cli';
}

function wideningSetting({ mcpServers, context, tools }: GeminiSettings): string | undefined {
  const trusted = Object.keys(mcpServers).find((name) => mcpServers[name]?.trust);
  if (trusted !== undefined) return `mcpServers.${trusted}.trust`;
  if ([context?.includeDirectories ?? []].flat().length > 0) return 'context.includeDirectories';
  // An edit that does not match is not asked about, and a model could then make it match.
  return (tools?.disableLLMCorrection ?? true) === true ? undefined : 'tools.disableLLMCorrection';
}

function hasAllowRule(policy = ''): boolean {
  return /^[^#\n]*decision["']?\s*=\s*["']+allow/m.test(policy);
}
