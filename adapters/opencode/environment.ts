import { join } from 'node:path';
import plugin from '#embedded/opencode-plugin';
import { type AgentHost, type Files, HOST_TOOL_SERVER, ReinsError } from '../../machines/contract/index.js';
import { inheritedVariables } from '../shared/environment.js';
import { quoteInstruction } from '../shared/instructions.js';
import { expressionOf } from '../shared/path-globs.js';
import { proxyExemptions } from '../shared/proxy.js';
import { tempRootsBelow } from '../shared/workspace-paths.js';
import { GATE_OPTIONS_FILE, type GateOptions } from './gate-plugin.js';
import { repositoryInstructions } from './instructions.js';
import { KEY_VARIABLE, keyOf, type OpencodeSettings, PASSWORD_VARIABLE } from './options.js';
import { readRepositorySettings, repositoryRules } from './owner-rules.js';

/** What a parent opencode sets for its children. */
const PARENT_MARKER = /^(AGENT|AI_AGENT|OPENCODE|OPENCODE_(SESSION_ID|TERMINAL|CLIENT|PTY_HANDOFF|SERVER_PASSWORD))$/;

const SWITCHES = {
  OPENCODE_DISABLE_AUTOUPDATE: '1',
  // Otherwise an edit to a plugin or to settings would run as soon as it is made.
  OPENCODE_FILEWATCHER_DISABLE: '1',
  OPENCODE_DISABLE_FILEWATCHER: '1',
  // This indexes the workspace at each start, for the file picker of opencode's own screens.
  OPENCODE_DISABLE_FFF: '1',
};

const UNTRUSTED = { OPENCODE_CONFIG_PROJECT_DISABLE: '1', OPENCODE_DISABLE_PROJECT_CONFIG: '1' };

/** These call the model by themselves, between turns. */
const BACKGROUND_PLUGINS = ['opencode.goal', 'opencode.tool.schedule', 'opencode.warming'];

/** Writes the files that a session's server needs into a private folder, and returns the server's environment. */
export async function prepareEnvironment(settings: OpencodeSettings, host: AgentHost): Promise<Record<string, string>> {
  const folder = await host.tempDir();
  const pluginsOff = [...BACKGROUND_PLUGINS, ...(settings.inheritMcpServers ? [] : ['opencode.config.mcp'])];
  const given = {
    ...inheritedVariables(settings, { isParentMarker: (name) => PARENT_MARKER.test(name) }),
    ...settings.env,
  };
  const key = keyOf(settings);
  const inline = await moveInlineConfig(host.files, given, folder);
  return {
    ...given,
    ...inline,
    ...proxyExemptions(given, settings.mcpServers, true),
    ...SWITCHES,
    ...(!settings.trustWorkspace && UNTRUSTED),
    ...(key?.value && { [KEY_VARIABLE]: key.value }),
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      plugins: [
        ...pluginsOff.map((id) => `-${id}`),
        await installGate(host.files, settings, folder, { ...given, ...inline }),
      ],
      ...(host.skillsFolder && { skills: [host.skillsFolder] }),
      share: 'disabled',
      snapshots: false,
      // These would run programs of the repository, or code in its settings, after an edit.
      ...(!settings.trustWorkspace && { formatter: false, lsp: false }),
      ...(key && { providers: { [key.provider]: { env: [KEY_VARIABLE] } } }),
    }),
  };
}

/** Our settings need the variable that outranks the others, so what the caller has in it goes to a file. */
async function moveInlineConfig(
  files: Files,
  env: Record<string, string>,
  folder: string,
): Promise<Record<string, string>> {
  if (!env.OPENCODE_CONFIG_CONTENT) return {};
  if (env.OPENCODE_CONFIG) {
    throw new ReinsError(
      'invalid_options',
      'Both OPENCODE_CONFIG and OPENCODE_CONFIG_CONTENT are set, and Reins needs one of them. Merge the two.',
    );
  }
  const file = join(folder, 'opencode.jsonc');
  await files.write(file, env.OPENCODE_CONFIG_CONTENT);
  return { OPENCODE_CONFIG: file };
}

/** opencode loads a plugin only from a folder of its own. */
async function installGate(
  files: Files,
  settings: OpencodeSettings,
  parent: string,
  env: Record<string, string>,
): Promise<string> {
  const {
    cwd,
    trustWorkspace,
    systemPrompt = '',
    providerOptions,
    background,
    inheritMcpServers,
    mcpServers,
  } = settings;
  const documents = trustWorkspace ? undefined : await readRepositorySettings(files, cwd);
  const repository = documents ? await repositoryInstructions(files, settings, documents, env) : [];
  const options: GateOptions = {
    cwd,
    privatePaths: settings.privatePaths,
    deniedPaths: [...settings.deniedPaths, ...tempRootsBelow(cwd, settings.privatePaths)].map(expressionOf),
    repositoryRules: documents && repositoryRules(documents, env.HOME || settings.home),
    secretVariables: [KEY_VARIABLE, PASSWORD_VARIABLE],
    instructions: [...repository.map(quoteInstruction), systemPrompt].join('\n\n').trim(),
    hiddenVariables: [KEY_VARIABLE, 'OPENCODE_CONFIG_CONTENT', 'OPENCODE_DB'],
    onlyProvider: keyOf(settings)?.provider,
    maxRetries: providerOptions.maxRetries,
    background,
    onlyServers: inheritMcpServers ? undefined : [...Object.keys(mcpServers), HOST_TOOL_SERVER],
  };
  const folder = join(parent, 'gate');
  for (const [name, text] of Object.entries(plugin)) await files.write(join(folder, name), text);
  await files.write(join(folder, GATE_OPTIONS_FILE), JSON.stringify(options));
  return folder;
}
