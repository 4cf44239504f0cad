import { join } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { privateWithin } from '../../../adapters/shared/workspace-paths.js';
import type { AgentSettings } from '../../../machines/contract/index.js';
import { patternOf } from '../../../store/git-exclusion.js';
import { askGit, withRepositorySettings } from './git-settings.js';

/**
 * Keeps Reins' own files out of a repository that the agent may make of its workspace. `git init && git add -A` leaves
 * no moment to list them in that repository, so git's options do. They replace the user's list, which is copied.
 */
export async function withOwnFilesIgnored(executor: Executor, settings: AgentSettings): Promise<AgentSettings> {
  const { files } = executor;
  const { cwd, privatePaths } = settings;
  const own = privateWithin(cwd, privatePaths);
  if (own.length === 0 || (await files.typeOf(join(cwd, '.git')))) return settings;

  const [usersList, folder] = await Promise.all([usersIgnoreFile(executor, settings), executor.tempDir()]);
  const list = join(folder, 'ignore');
  await files.write(list, [(await files.read(usersList)) ?? '', ...own.map(patternOf), ''].join('\n'));
  return withRepositorySettings(executor, settings, join(cwd, '.git'), [['core.excludesFile', list]]);
}

async function usersIgnoreFile(executor: Executor, settings: AgentSettings): Promise<string> {
  const { HOME = settings.home, XDG_CONFIG_HOME } = { ...settings.inheritedEnv, ...settings.env };
  const named = await askGit(executor, settings, '/', ['config', '--path', 'core.excludesFile']);
  return named.slice(0, -1) || join(XDG_CONFIG_HOME || join(HOME, '.config'), 'git', 'ignore');
}
