import { join } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { withGitOption } from '../../../adapters/shared/unattended.js';
import { privateWithin } from '../../../adapters/shared/workspace-paths.js';
import type { AgentSettings } from '../../../machines/contract/index.js';
import { patternOf } from '../../../store/git-exclusion.js';

/**
 * Keeps Reins' own files out of a repository that the agent may make of its workspace. `git init && git add -A` leaves
 * no moment to list them in that repository, so git's options do. They replace the user's list, which is copied.
 */
export async function withOwnFilesIgnored(executor: Executor, settings: AgentSettings): Promise<AgentSettings> {
  const { files } = executor;
  const { cwd, privatePaths, inheritedEnv } = settings;
  const own = privateWithin(cwd, privatePaths);
  if (own.length === 0 || (await files.typeOf(join(cwd, '.git')))) return settings;

  const [usersList, folder] = await Promise.all([usersIgnoreFile(executor, settings), executor.tempDir()]);
  const [list, config] = [join(folder, 'ignore'), join(folder, 'gitconfig')];
  await files.write(list, [(await files.read(usersList)) ?? '', ...own.map(patternOf), ''].join('\n'));
  await files.write(config, `[core]\nexcludesFile = "${list.replace(/["\\]/g, '\\$&')}"\n`);
  // In the name of an option, these cannot be escaped.
  const gitDir = join(cwd, '.git').replace(/[*[\\=\n]/g, '?');
  return { ...settings, inheritedEnv: withGitOption(inheritedEnv, `includeIf.gitdir:${gitDir}.path`, config) };
}

async function usersIgnoreFile(executor: Executor, { env, inheritedEnv, home }: AgentSettings): Promise<string> {
  const { HOME = home, XDG_CONFIG_HOME = '', GIT_CONFIG_GLOBAL } = { ...inheritedEnv, ...env };
  const folder = XDG_CONFIG_HOME || join(HOME, '.config');
  const variables = [`HOME=${HOME}`, `XDG_CONFIG_HOME=${folder}`];
  if (GIT_CONFIG_GLOBAL) variables.push(`GIT_CONFIG_GLOBAL=${GIT_CONFIG_GLOBAL}`);
  const asking = [
    'env',
    '-u',
    'GIT_CONFIG_GLOBAL',
    ...variables,
    'git',
    '-C',
    '/',
    'config',
    '--path',
    'core.excludesFile',
  ];
  const { stdout } = await executor.run(asking);
  return stdout.slice(0, -1) || join(folder, 'git', 'ignore');
}
