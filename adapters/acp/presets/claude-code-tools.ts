import { dirname, join } from 'node:path';
import { type Files, HOST_TOOL_SERVER, MAX_TIMEOUT } from '../../../machines/contract/index.js';
import type { Folders } from '../../claude/environment.js';
import { UserServers } from '../../claude/frames.js';
import { PLUGIN_MANIFEST } from '../../claude/plugins.js';
import { readStateFile } from '../../shared/settings-file.js';
import { mapValues, type Servers } from '../mcp-servers.js';
import type { PresetSettings } from '../options.js';

/** A session's plugins: those among its skills, and one that is made of the loose skills. */
export async function pluginsOf(
  files: Files,
  { skillBundles }: PresetSettings,
  skillsFolder?: string,
): Promise<{ type: 'local'; path: string }[]> {
  const roots = [...skillBundles];
  if (skillsFolder) {
    await files.write(join(dirname(skillsFolder), PLUGIN_MANIFEST), JSON.stringify({ name: 'reins' }));
    roots.push(dirname(skillsFolder));
  }
  return roots.map((path) => ({ type: 'local', path }));
}

/**
 * A session's servers as options of the SDK, which has two that the protocol lacks: `alwaysLoad` has the first turn
 * wait for a server, and `timeout` lets a host tool wait for its approval.
 */
export function nativeServers(servers: Servers): Record<string, object> {
  const entries = Object.entries(mapValues(servers, literal)).map(([name, server]) => [
    name,
    {
      ...server,
      ...(server.type === 'stdio' && { args: server.args.map(literal) }),
      ...(name === HOST_TOOL_SERVER && { timeout: MAX_TIMEOUT }),
      alwaysLoad: true,
    },
  ]);
  return Object.fromEntries(entries);
}

/** The servers that the user has saved: for every folder, and for this one alone. */
export async function usersServers(
  files: Files,
  cwd: string,
  { stateFiles }: Folders,
): Promise<Record<'all' | 'local', object>> {
  const states = await Promise.all(stateFiles.map(async (file) => UserServers.parse(await readStateFile(files, file))));
  const local = Object.assign({}, ...states.map(({ projects }) => projects[cwd]?.mcpServers));
  return { all: Object.assign({}, ...states.map(({ mcpServers }) => mcpServers), local), local };
}

/** Claude Code expands `${NAME}` once and has no escape, so the `$` is given as the default of an unset variable. */
function literal(value: string): string {
  return value.replace(/\$(?=\{)/g, () => `\${REINS_UNSET:-$}`);
}
