import { join } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { MISE_TRUST, managerPaths, miseFolders, miseVersions } from '../../../adapters/shared/toolchains.js';

/**
 * The shims of asdf, mise and Volta look for their tools under `HOME`. This leads them back to the user's from a home that
 * Reins has made, and gives the variables for that. `executor` is `machine`, or a sandbox on it.
 */
export async function lendVersionManagers(
  machine: Executor,
  executor: Executor,
  home: string,
): Promise<Record<string, string>> {
  const { env, files, home: usersHome } = machine;
  const variables: Record<string, string> = {};
  for (const [name, path] of Object.entries(managerPaths(env, usersHome))) {
    if (await files.typeOf(path)) variables[name] = path;
  }
  // No variable moves this file. Another session in the same home may have linked it already.
  const versions = join(usersHome, '.tool-versions');
  if (await files.typeOf(versions)) await executor.files.link(versions, join(home, '.tool-versions')).catch(() => {});
  if (!variables.MISE_DATA_DIR) return variables;
  const ofMise = miseFolders(env, usersHome);
  if (executor === machine) return { ...variables, ...ofMise };

  const folder = await executor.tempDir();
  const settings = join(folder, 'mise.toml');
  await executor.files.write(settings, (await miseVersions(files, env, usersHome)) ?? '');
  await executor.files.link(join(ofMise.MISE_STATE_DIR, MISE_TRUST), join(folder, MISE_TRUST));
  return { ...variables, MISE_GLOBAL_CONFIG_FILE: settings, MISE_STATE_DIR: folder };
}
