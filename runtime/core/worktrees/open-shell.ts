import type { Executor } from '../../../adapters/executors/executor.js';
import type { ProcessScope } from '../../../adapters/process/process-scope.js';
import { credentialsIn } from '../../../adapters/shared/environment.js';
import { type Files, listRules } from '../../../machines/contract/index.js';
import type { Services } from '../session/services.js';
import { chosenHome } from '../workspaces/chosen-home.js';
import { findDenied, withoutDenied } from '../workspaces/denied-files.js';
import { OF_A_HOOK } from '../workspaces/git.js';
import { privatePathsOn } from '../workspaces/private-paths.js';
import { sandboxPaths } from '../workspaces/sandbox-paths.js';
import { homesOf, variablesOf } from '../workspaces/variables.js';
import { lendVersionManagers } from '../workspaces/version-managers.js';
import type { Shell } from './run-command.js';
import type { Site } from './site.js';

/** Where a caller's commands run. */
export interface OpenShell extends Shell {
  /** The credentials among its variables. */
  secrets: string[];
  /** Ends the sandbox, if there is one. */
  close(): Promise<void>;
}

/** Writes a session's own files into its home. */
export type FurnishHome = (files: Files, home: string) => Promise<void>;

/** Readies a worktree's executor for commands, as `prepareLaunch` does for an agent. */
export async function openShell(
  { machine, scope }: { machine: Executor; scope: ProcessScope },
  site: Site,
  services: Services,
  furnish?: FurnishHome,
): Promise<OpenShell> {
  const { place, executor: where, env = {}, inheritEnv = true } = site;
  const chosen = place.home ? undefined : await chosenHome(machine, { env, place });
  const given = place.home ?? chosen ?? (where?.type === 'sandbox' ? await machine.tempDir() : undefined);
  if (given) await machine.files.makeFolder(given);
  const home = given && (await machine.files.realPath(given));

  let executor = machine;
  if (where?.type === 'sandbox') {
    const { sandboxExecutor } = await import('../../../adapters/executors/sandbox.js');
    const privatePaths = await privatePathsOn(machine, services.store);
    const inside = { ...place, home: home as string };
    const paths = await sandboxPaths(where, { source: site.cwd, env }, services, inside, privatePaths);
    const anchors = { files: machine.files, workspace: place.cwd, homes: homesOf(machine, home) };
    executor = await sandboxExecutor(
      machine,
      scope,
      withoutDenied(paths, await findDenied(listRules(site.rules), anchors)),
    );
  }
  if (home) await furnish?.(executor.files, home);
  const managers = home && !chosen ? await lendVersionManagers(machine, executor, home) : {};
  const variables = variablesOf({ machine, executor, home, managers }, { env, inheritEnv });
  const inherited = Object.entries(variables.inheritedEnv).filter(([name]) => !OF_A_HOOK.includes(name));
  return {
    executor,
    cwd: place.cwd,
    env: { ...Object.fromEntries(inherited), ...variables.env },
    secrets: credentialsIn({ ...variables, auth: 'inherit', mcpServers: {} }),
    close: async () => void (executor !== machine && (await executor.close())),
  };
}
