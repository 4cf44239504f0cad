import { ReinsError } from '../../machines/contract/index.js';
import type { CodexSettings } from './options.js';
import { type ConfigReport, HookList, type Query } from './replies.js';

/** The thread settings that keep to the hooks of a trusted repository. One that is not trusted must not have loaded. */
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
  return trustWorkspace ? { hooks: { state: await hookStates(cwd, query) } } : {};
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
