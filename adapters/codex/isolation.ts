import { ReinsError, restrictionsIn } from '../../machines/contract/index.js';
import { refuseRules } from '../shared/rules.js';
import type { CodexSettings } from './options.js';
import { type ConfigReport, HookList, type Query } from './replies.js';
import { HOOK_SERVER, needsHook } from './rule-hook.js';

/** The thread settings that keep to the hooks of a trusted repository. One that is not trusted must not have loaded. */
export async function isolate(settings: CodexSettings, report: ConfigReport, query: Query): Promise<object> {
  const { trustWorkspace } = settings;
  const project = report.layers.find(({ name }) => name.type === 'project');
  if (project && !trustWorkspace) {
    const cause = `Codex loaded ${project.name.dotCodexFolder} although it was told not to trust it`;
    throw new ReinsError('protocol', `${cause}. Check any managed settings, or set trustWorkspace.`);
  }
  return trustWorkspace || needsHook(settings) ? { 'hooks.state': await hookStates(settings, query) } : {};
}

/** Only our own hook and the repository's run, and none that could answer an approval in our place. */
async function hookStates(settings: CodexSettings, query: Query): Promise<object> {
  const { data } = await query('hooks/list', { cwds: [settings.cwd] }, HookList);
  const all = data.flatMap(({ hooks }) => hooks);
  const ours = all.find(({ source, server }) => source === 'sessionFlags' && server === HOOK_SERVER);
  if (needsHook(settings) && !ours)
    refuseRules(
      restrictionsIn(settings.rules),
      'Codex did not load the hook that checks its commands. Check any managed settings',
    );
  return Object.fromEntries(
    all.map(({ key, source, eventName, currentHash }) => [
      key,
      key === ours?.key || (source === 'project' && eventName !== 'permissionRequest')
        ? { enabled: key === ours?.key || undefined, trusted_hash: currentHash }
        : { enabled: false },
    ]),
  );
}
