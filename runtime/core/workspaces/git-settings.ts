import type { Executor } from '../../../adapters/executors/executor.js';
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
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = values.map(([name, value]) => {
    const [, section, part, key] = /^([^.]*)(?:\.(.*))?\.([^.]*)$/s.exec(name) ?? [];
    return `[${section}${part === undefined ? '' : ` ${quoted(part)}`}]\n${key} = ${quoted(value)}\n`;
  });
  await executor.files.write(path, lines.join(''));
  // In the name of an option, these cannot be escaped.
  const condition = `includeIf.gitdir:${gitDir.replace(/[*[\\=\n]/g, '?')}.path`;
  return { ...settings, inheritedEnv: withGitOption(settings.inheritedEnv, condition, path) };
}
