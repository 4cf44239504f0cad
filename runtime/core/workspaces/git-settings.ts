import type { Executor } from '../../../adapters/executors/executor.js';
import { includeFor, settingsFile } from '../../../adapters/shared/git-settings-file.js';
import { withGitOption } from '../../../adapters/shared/unattended.js';
import type { AgentSettings } from '../../../machines/contract/index.js';
import { UNSET } from './git.js';

/** The variables by which git finds its settings. */
const SOURCES = ['XDG_CONFIG_HOME', 'GIT_CONFIG_GLOBAL', 'GIT_CONFIG_SYSTEM', 'GIT_CONFIG_NOSYSTEM'];

/** The output of git in a folder, with the settings files that an agent's git has. */
export async function askGit(
  executor: Executor,
  { env, inheritedEnv, home }: AgentSettings,
  folder: string,
  args: string[],
): Promise<string> {
  const all = { ...inheritedEnv, ...env };
  const unset = [...UNSET, ...[...SOURCES, 'GIT_CONFIG_PARAMETERS'].flatMap((name) => ['-u', name])];
  const set = [`HOME=${all.HOME ?? home}`, ...SOURCES.flatMap((name) => (all[name] ? `${name}=${all[name]}` : []))];
  return (await executor.run(['env', ...unset, ...set, 'git', '-C', folder, ...args])).stdout;
}

/** Gives an agent's git more settings in the repository of one git folder, over any that a file has. */
export async function withRepositorySettings(
  executor: Executor,
  settings: AgentSettings,
  gitDir: string,
  values: [name: string, value: string][],
): Promise<AgentSettings> {
  const path = `${await executor.tempDir()}/gitconfig`;
  await executor.files.write(path, settingsFile(values));
  return { ...settings, inheritedEnv: withGitOption(settings.inheritedEnv, includeFor(gitDir), path) };
}
