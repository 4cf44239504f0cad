import { ReinsError } from '../../machines/errors.js';
import type { CodexSettings } from './options.js';
import { type ConfigReport, HookList, type Query, SkillList } from './replies.js';

/** The thread settings that turn off what Codex has found and has no single switch for. */
export async function isolate(
  { cwd, trustWorkspace }: CodexSettings,
  report: ConfigReport,
  query: Query,
): Promise<object> {
  const project = report.layers.find(({ name }) => name.type === 'project');
  if (project && !trustWorkspace) {
    const cause = `Codex loaded ${project.name.dotCodexFolder} although it was told not to trust it`;
    throw new ReinsError('protocol', `${cause}. Check any managed settings, or set trustWorkspace.`);
  }
  const { data } = await query('skills/list', { cwds: [cwd] }, SkillList);
  return {
    mcp_servers: mcpServers(report),
    // A prompt that mentions `$name` would pull in a skill.
    skills: { config: data.flatMap(({ skills }) => skills).map(({ path }) => ({ path, enabled: false })) },
    ...(trustWorkspace && { hooks: { state: await hookStates(cwd, query) } }),
  };
}

/** Only a trusted repository's servers start, and each of their tools asks, even one that claims only to read. */
function mcpServers({ config, layers }: ConfigReport): object {
  const ofProject = layers.flatMap(({ name, config }) =>
    name.type === 'project' ? Object.keys(config.mcp_servers ?? {}) : [],
  );
  const asking = (tools: object): object => ({
    default_tools_approval_mode: 'prompt',
    tools: Object.fromEntries(Object.keys(tools).map((tool) => [tool, { approval_mode: 'prompt' }])),
  });
  return Object.fromEntries(
    Object.entries(config.mcp_servers ?? {}).map(([name, { tools }]) => [
      name,
      ofProject.includes(name) ? asking(tools ?? {}) : { enabled: false },
    ]),
  );
}

/** Only the repository's hooks run, and none that could answer an approval in our place. */
async function hookStates(cwd: string, query: Query): Promise<object> {
  const { data } = await query('hooks/list', { cwds: [cwd] }, HookList);
  return Object.fromEntries(
    data
      .flatMap(({ hooks }) => hooks)
      .map(({ key, source, eventName, currentHash }) => [
        key,
        source === 'project' && eventName !== 'permissionRequest' ? { trusted_hash: currentHash } : { enabled: false },
      ]),
  );
}
