import { dirname, join } from 'node:path';
import { type AgentHost, ReinsError } from '../../machines/contract/index.js';
import type { ClaudeSettings } from './options.js';

/** The file that marks a folder as a plugin. */
export const PLUGIN_MANIFEST = '.claude-plugin/plugin.json';

/** A plugin, as `initialize` takes it. */
export interface Plugin {
  type: 'local';
  path: string;
  skipMcpDiscovery: boolean;
}

/** The session's plugins. Loose skills become one, named `reins`, in the private parent of their folder. */
export async function preparePlugins(settings: ClaudeSettings, { files, skillsFolder }: AgentHost): Promise<Plugin[]> {
  const { plugins } = settings.providerOptions;
  for (const path of plugins) {
    if (await files.typeOf(path)) continue;
    throw new ReinsError('invalid_options', `The plugin ${path} (providerOptions.plugins) does not exist.`);
  }
  const forSkills = [...settings.skillBundles];
  if (skillsFolder) {
    await files.write(join(dirname(skillsFolder), PLUGIN_MANIFEST), JSON.stringify({ name: 'reins' }));
    forSkills.push(dirname(skillsFolder));
  }
  return [...new Set([...forSkills, ...plugins])].map((path) => ({
    type: 'local',
    path,
    skipMcpDiscovery: !plugins.includes(path),
  }));
}
