import type { Executor } from '../../../adapters/executors/executor.js';
import type { ProcessScope } from '../../../adapters/process/process-scope.js';
import { credentialsIn } from '../../../adapters/shared/environment.js';
import { type Files, listRules } from '../../../machines/contract/index.js';
import type { Services } from '../session/services.js';
import { chosenHome } from '../workspaces/chosen-home.js';
import { enclose } from '../workspaces/enclose.js';
import { OF_A_HOOK } from '../workspaces/git.js';
import { variablesOf } from '../workspaces/variables.js';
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

/** Readies a worktree's executor for commands. */
export async function openShell(
  { machine, scope }: { machine: Executor; scope: ProcessScope },
  site: Site,
  services: Services,
  furnish?: FurnishHome,
): Promise<OpenShell> {
  const { place, executor: where, env = {}, inheritEnv = true } = site;
  const chosen = place.home ? undefined : await chosenHome(machine, { env, place });
  const given = place.home ?? chosen ?? (where?.type === 'sandbox' ? await machine.tempDir() : undefined);
  const { executor, home } = await enclose(machine, scope, services, {
    ...{ where, place, home: given, rules: listRules(site.rules) },
    occupant: () => ({ source: site.cwd, env }),
  });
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
