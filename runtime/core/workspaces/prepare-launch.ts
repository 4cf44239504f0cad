import type { Executor } from '../../../adapters/executors/executor.js';
import { requireDescriptors } from '../../../adapters/process/descriptors.js';
import type { ProcessScope } from '../../../adapters/process/process-scope.js';
import { credentialsIn } from '../../../adapters/shared/environment.js';
import type { AgentSettings } from '../../../machines/contract/index.js';
import type { SessionConfig } from '../options/session-config.js';
import type { Placement } from '../options/stored-options.js';
import { isRemote } from '../options/workspace-options.js';
import { deniedPaths } from '../rules/denied-paths.js';
import type { Services } from '../session/services.js';
import { recordHidden } from '../worktrees/hidden-files.js';
import { chosenHome } from './chosen-home.js';
import { connect } from './connect.js';
import type { DeniedFiles } from './denied-files.js';
import { enclose } from './enclose.js';
import { homeHere, withLenderHere } from './home-here.js';
import { checkFolder, type KeepPlacement, makeWorkspace } from './make-workspace.js';
import { missingFolder } from './missing-folder.js';
import { noteHome } from './noted-homes.js';
import { announceWorkspace, privatePathsOn } from './private-paths.js';
import { lendLogin, loginToLend, provision } from './provision.js';
import { homesOf, variablesOf } from './variables.js';
import { lendVersionManagers } from './version-managers.js';

/** A place that is ready for its agent. */
interface PreparedLaunch {
  executor: Executor;
  settings: AgentSettings;
  /** The credentials that the agent has there. */
  secrets: string[];
  /** What `~` stands for in a rule. */
  homes: string[];
  /** What its sandbox closes because of rules. */
  denied?: DeniedFiles | undefined;
}

/**
 * Readies the place of one launch: its machine, workspace and home, and any sandbox around them. `keep` is told of a
 * place that has to be made. Without it there is no worktree, and a home ends with the launch. A launch
 * `needsHome` if only that has its conversation.
 */
export async function prepareLaunch(
  config: SessionConfig,
  services: Services,
  scope: ProcessScope,
  keep?: KeepPlacement,
  needsHome = async (): Promise<boolean> => false,
): Promise<PreparedLaunch> {
  const { adapter, options, settings } = config;
  const { executor: where, seed, workspace, storedAgent, copyLogin } = options;
  const isPlain = !isRemote(where) && where?.type !== 'sandbox' && workspace?.type !== 'worktree';
  requireDescriptors();
  const machine = await connect(where, scope, services, settings.timeouts.close);
  const own = await privatePathsOn(machine, services.store);
  const privateFor = async (cwd: string): Promise<string[]> =>
    adapter.hidesOnlyPrivatePaths ? announceWorkspace(machine, cwd, own) : own;
  if (isPlain && !seed && !storedAgent && !copyLogin) {
    const homes = homesOf(machine, settings.env.HOME);
    const globs = await deniedPaths(settings.rules, 'read', { files: machine.files, workspace: settings.cwd, homes });
    await recordHidden(machine, settings.cwd, globs);
    const plain = { ...settings, privatePaths: await privateFor(settings.cwd), deniedPaths: globs };
    return { executor: machine, settings: plain, secrets: config.credentials, homes };
  }

  if (options.place) await checkReturn(machine, options.place);
  const chosen = await chosenHome(machine, options);
  const place = options.place ?? (await makeWorkspace(machine, options, services, chosen, keep));
  await checkFolder(machine, place);
  const given = place.home ? await homeHere(machine, place.home, services.store) : chosen;
  if (given && options.place?.home && (await machine.files.typeOf(given)) !== 'folder' && (await needsHome()))
    throw missingFolder('home', options.place.home);
  if (place.home && !isRemote(where)) await noteHome(place.home, services);
  const skills = await Promise.all(
    settings.skills.map(async (skill) => ({ ...skill, folder: await machine.share(skill.folder) })),
  );
  const skillBundles = await Promise.all(settings.skillBundles.map((folder) => machine.share(folder)));

  const { executor, home, anchors, denied } = await enclose(machine, scope, services, {
    ...{ where, place, home: given, rules: settings.rules },
    occupant: () => ({
      ...{ source: options.cwd, env: settings.env, lent: loginToLend(adapter.home ?? {}, options) },
      ...{ layout: adapter.instructionSettings, seed },
      skills: [...settings.skills.map(({ folder }) => folder), ...settings.skillBundles],
    }),
  });

  const layout = adapter.home ?? {};
  if (home && (place.home || seed)) await provision(executor.files, home, layout, seed);
  const lent =
    home && place.home ? await lendLogin(executor, home, layout, await withLenderHere(options, services)) : [];
  const managers = home && place.home ? await lendVersionManagers(machine, executor, home) : {};
  const prepared: AgentSettings = {
    ...settings,
    skills,
    skillBundles,
    privatePaths: await privateFor(place.cwd),
    deniedPaths: await deniedPaths(settings.rules, 'read', anchors),
    cwd: place.cwd,
    home: home ?? machine.home,
    ...variablesOf({ machine, executor, home, managers }, options, adapter),
  };
  adapter.check?.(prepared);
  await recordHidden(machine, place.worktree?.path ?? place.cwd, prepared.deniedPaths);
  return { executor, settings: prepared, secrets: [...credentialsIn(prepared), ...lent], homes: anchors.homes, denied };
}

/** A place that an earlier launch made may be gone, or on another machine. */
async function checkReturn({ files }: Executor, { cwd, worktree }: Placement): Promise<void> {
  if ((await files.typeOf(cwd)) !== 'folder') throw missingFolder(worktree ? 'worktree' : 'workspace', cwd);
}
