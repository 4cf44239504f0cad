import type { Executor, Variables } from '../../../adapters/executors/executor.js';
import { credentialNames } from '../../../adapters/shared/environment.js';
import { GIT_OPTIONS, withGitOption } from '../../../adapters/shared/unattended.js';
import type { Adapter, AgentSettings } from '../../../machines/contract/index.js';
import { defined } from '../options/parse.js';
import { inheritedBy, type ResolvedOptions } from '../options/session-config.js';

/** Where a program runs. `executor` is `machine`, or a sandbox on it. */
interface Surroundings {
  machine: Executor;
  executor: Executor;
  /** Its home, unless that is the user's. */
  home: string | undefined;
  /** What `lendVersionManagers` gave. */
  managers: Record<string, string>;
}

/** They would lead an agent with a home of its own back to the user's. */
const HOME_VARIABLES = ['HOME', 'XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_STATE_HOME', 'XDG_CACHE_HOME'];

/** The variables of an agent, or with no `adapter` of a command, in a place. */
export function variablesOf(
  { machine, executor, home, managers }: Surroundings,
  options: Pick<ResolvedOptions, 'env' | 'inheritEnv'>,
  adapter?: Adapter,
): Pick<AgentSettings, 'env' | 'inheritedEnv'> {
  const env = defined(options.env) as Record<string, string>;
  const dropped = [
    ...(home ? [...HOME_VARIABLES, ...(adapter?.home?.variables ?? [])] : []),
    ...(executor === machine ? [] : ['TMPDIR']),
  ];
  // `{ ...process.env }` must not lead it back either.
  const own = Object.entries(env).filter(
    ([name, value]) => !dropped.includes(name) || (value !== machine.env[name] && value !== process.env[name]),
  );
  // Hiding the user's home would be of little use if the same tokens came in by the environment.
  const withheld =
    executor === machine ? [] : credentialNames(machine.env).filter((name) => !adapter?.isOwnKey?.(name));
  const given: Variables = { ...Object.fromEntries(own), ...((home || env.HOME) && { HOME: home ?? machine.home }) };
  const forGit = (variables: Variables): Variables =>
    (executor.gitOptions ?? []).reduce((all, option) => withGitOption(all, ...option), variables);
  return {
    inheritedEnv: forGit(inheritedBy(options, { ...machine.env, ...managers }, [...dropped, ...withheld])),
    env: GIT_OPTIONS in given ? forGit(given) : given,
  };
}

/** What `~` stands for in a rule. */
export function homesOf(machine: Executor, own: string | undefined): string[] {
  return [...new Set([own || machine.home, machine.home])];
}
