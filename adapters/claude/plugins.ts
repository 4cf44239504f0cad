import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ReinsError } from '../../machines/errors.js';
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
export async function preparePlugins(settings: ClaudeSettings, skillsFolder: string | undefined): Promise<Plugin[]> {
  const { plugins } = settings.providerOptions;
  const missing = plugins.find((path) => !existsSync(path));
  if (missing) {
    throw new ReinsError('invalid_options', `The plugin ${missing} (providerOptions.plugins) does not exist.`);
  }
  const forSkills = [...settings.skillBundles];
  if (skillsFolder) {
    const manifest = join(dirname(skillsFolder), PLUGIN_MANIFEST);
    await mkdir(dirname(manifest), { recursive: true });
    await writeFile(manifest, JSON.stringify({ name: 'reins' }));
    forSkills.push(dirname(skillsFolder));
  }
  return [...new Set([...forSkills, ...plugins])].map((path) => ({
    type: 'local',
    path,
    skipMcpDiscovery: !plugins.includes(path),
  }));
}
