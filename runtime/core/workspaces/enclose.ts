import type { Executor } from '../../../adapters/executors/executor.js';
import type { ProcessScope } from '../../../adapters/process/process-scope.js';
import type { ListedRule } from '../../../machines/contract/index.js';
import type { Placement } from '../options/stored-options.js';
import type { ExecutorOptions } from '../options/workspace-options.js';
import type { Anchors } from '../rules/path-patterns.js';
import type { Services } from '../session/services.js';
import { type DeniedFiles, findDenied, withoutDenied } from './denied-files.js';
import { privatePathsOn } from './private-paths.js';
import { type Occupant, sandboxPaths } from './sandbox-paths.js';
import { homesOf } from './variables.js';

/** What is to surround an agent, or a caller's command. */
interface Wanted {
  where: ExecutorOptions | undefined;
  place: Placement;
  /** Its home, unless that is the user's. A sandbox needs one. */
  home: string | undefined;
  rules: readonly ListedRule[];
  /** Asked only for a sandbox. */
  occupant(): Occupant;
}

/** What surrounds it. */
interface Enclosure {
  /** The machine, or a sandbox on it. */
  executor: Executor;
  /** A real path. */
  home: string | undefined;
  anchors: Anchors & { homes: string[] };
  /** What its sandbox closes because of rules. */
  denied?: DeniedFiles;
}

/** Makes a program's home, and its sandbox if it is to have one. */
export async function enclose(
  machine: Executor,
  scope: ProcessScope,
  services: Services,
  { where, place, home: given, rules, occupant }: Wanted,
): Promise<Enclosure> {
  if (given) await machine.files.makeFolder(given);
  const home = given && (await machine.files.realPath(given));
  const anchors = { files: machine.files, workspace: place.cwd, homes: homesOf(machine, home) };
  if (where?.type !== 'sandbox') return { executor: machine, home, anchors };
  const { sandboxExecutor } = await import('../../../adapters/executors/sandbox.js');
  const privatePaths = await privatePathsOn(machine, services.store);
  const paths = await sandboxPaths(where, occupant(), services, { ...place, home: home as string }, privatePaths);
  const denied = await findDenied(rules, anchors);
  return { executor: await sandboxExecutor(machine, scope, withoutDenied(paths, denied)), home, anchors, denied };
}
