import type { Executor } from '../../../adapters/executors/executor.js';
import { quote } from '../../../adapters/executors/shell-words.js';
import { NO_SCREEN, withGitOption } from '../../../adapters/shared/unattended.js';
import type { AgentSettings } from '../../../machines/contract/index.js';
import { askGit, withRepositorySettings } from './git-settings.js';

const SCREENS = ['DISPLAY', 'WAYLAND_DISPLAY', 'VSCODE_IPC_HOOK_CLI'];

/** The settings that name a program which compares or merges files. A name with `=` cannot be an option. */
const PROGRAMS = '^(diff\\.external|diff\\.[^=]*\\.command|merge\\.[^=]*\\.driver|(diff|merge)tool\\.[^=]*\\.cmd)$';

/**
 * Has git run the user's diff and merge programs without a screen. One that prints text works as ever, and one that
 * would open a window fails. All other programs keep the screen, since a test may open a browser.
 */
export async function withoutDiffWindows(executor: Executor, settings: AgentSettings): Promise<AgentSettings> {
  const { cwd, env } = settings;
  if (!SCREENS.some((name) => env[name] ?? settings.inheritedEnv[name])) return settings;
  const listing = ['config', '--null', '--show-scope', '--get-regexp', PROGRAMS];
  const entries = [...(await askGit(executor, settings, cwd, listing)).matchAll(/(\w+)\0([^\n\0]*)\n([^\0]*)\0/g)];
  let { inheritedEnv } = settings;
  const ofRepository: [string, string][] = [];
  for (const [, scope, name = '', command = ''] of entries) {
    if (scope === 'local' || scope === 'worktree') ofRepository.push([name, blinded(name, command)]);
    else inheritedEnv = withGitOption(inheritedEnv, name, blinded(name, command));
  }
  if (ofRepository.length === 0) return { ...settings, inheritedEnv };
  const gitDir = (await askGit(executor, settings, cwd, ['rev-parse', '--absolute-git-dir'])).slice(0, -1);
  return withRepositorySettings(executor, { ...settings, inheritedEnv }, gitDir, ofRepository);
}

/** Our option hides what the files say, so that is looked up when it runs: another repository may name another program. */
function blinded(name: string, command: string): string {
  // Git fills in a driver's placeholders before it runs.
  if (name.endsWith('.driver')) return `${NO_SCREEN} ${command}`;
  const own = `$(GIT_CONFIG_PARAMETERS= git config ${quote(name)} || echo false)`;
  return name.endsWith('.cmd') ? `${NO_SCREEN} eval "${own}"` : `${NO_SCREEN} sh -c "${own} \\"\\$@\\"" diff`;
}
