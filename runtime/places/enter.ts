import { randomBytes } from 'node:crypto';
import { basename, join } from 'node:path';
import { credentialsIn } from '../../adapters/environment.js';
import type { Executor } from '../../adapters/executors/executor.js';
import type { Scope } from '../../adapters/process/scope.js';
import type { AgentSettings } from '../../machines/adapter.js';
import { messageOf, ReinsError } from '../../machines/errors.js';
import { keyFilePath } from '../../store/seal-key.js';
import { chosenHome, isRemote } from '../options/place-options.js';
import { inheritedBy, type ResolvedOptions, type SessionConfig } from '../options/session-config.js';
import type { Place } from '../options/stored-options.js';
import type { Services } from '../session/services.js';
import { connect, visit } from './connect.js';
import { addWorktree, removeWorktree } from './git.js';
import { outOfReach } from './out-of-reach.js';
import { lendLogin, provision } from './provision.js';

/** A place that is ready for its agent. */
export interface Entered {
  executor: Executor;
  settings: AgentSettings;
  /** The credentials that the agent has there. */
  secrets: string[];
}

/** They would lead an agent with a home of its own back to the user's. */
const HOME_VARIABLES = ['HOME', 'XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_STATE_HOME', 'XDG_CACHE_HOME'];

/**
 * Readies the place of one launch: its machine, workspace and home, and any sandbox around them. `keep` is told of a
 * place that had to be made. Without it there is no worktree, and a home ends with the launch. A launch that
 * `resumes` needs the home that has its conversation.
 */
export async function enter(
  config: SessionConfig,
  services: Services,
  scope: Scope,
  keep?: (place: Place) => void,
  resumes = false,
): Promise<Entered> {
  const { adapter, options, settings } = config;
  const { executor: where, seed, workspace, storedAgent, copyLogin } = options;
  const isPlain = !isRemote(where) && where?.type !== 'sandbox' && workspace?.type !== 'worktree';
  const machine = await connect(where, scope, services, settings.timeouts.close);
  if (isPlain && !seed && !storedAgent && !copyLogin)
    return { executor: machine, settings, secrets: config.credentials };

  if (options.place) await checkReturn(machine, options.place, resumes);
  const place = options.place ?? (await makePlace(machine, options, services, keep));
  await checkFolder(machine, place);
  const given = place.home ?? chosenHome(options, machine.home);
  if (given) await machine.files.makeFolder(given);
  const home = given && (await machine.files.realPath(given));
  const skills = await Promise.all(
    settings.skills.map(async (skill) => ({ ...skill, folder: await machine.share(skill.folder) })),
  );
  const skillBundles = await Promise.all(settings.skillBundles.map((folder) => machine.share(folder)));

  let executor = machine;
  if (where?.type === 'sandbox') {
    const { sandboxExecutor } = await import('../../adapters/executors/sandbox.js');
    const { worktree } = place;
    const { file } = services.store;
    const database = file ? ['', '-wal', '-shm', '-holders'].map((suffix) => file + suffix) : [];
    executor = await sandboxExecutor(machine, scope, {
      workspace: place.cwd,
      writable: [home as string, ...(where.writable ?? [])],
      readable: [
        ...skills.map(({ folder }) => folder),
        ...skillBundles,
        ...(worktree ? [worktree.path, worktree.gitDir] : []),
        ...(where.readable ?? []),
      ],
      hidden: [machine.stateDir, keyFilePath(), ...database, ...(where.hidden ?? [])],
    });
  }

  const layout = adapter.home ?? {};
  if (home && (place.home || seed)) await provision(executor.files, home, layout, seed);
  const lent = home ? await lendLogin(executor, home, layout, options) : [];
  const dropped = [
    ...(home ? [...HOME_VARIABLES, ...(layout.variables ?? [])] : []),
    ...(executor === machine ? [] : ['TMPDIR']),
  ];
  // `{ ...process.env }` must not lead it back either.
  const own = Object.entries(settings.env).filter(
    ([name, value]) => !dropped.includes(name) || value !== machine.env[name],
  );
  const entered: AgentSettings = {
    ...settings,
    skills,
    skillBundles,
    cwd: place.cwd,
    home: home ?? machine.home,
    inheritedEnv: inheritedBy(options, machine.env, dropped),
    env: { ...Object.fromEntries(own), ...(home && { HOME: home }) },
  };
  adapter.check?.(entered);
  return { executor, settings: entered, secrets: [...credentialsIn(entered), ...lent] };
}

/** Removes what `enter` made for a session that never started. */
export async function unmakePlace({ options }: SessionConfig, services: Services): Promise<void> {
  const { worktree, home } = options.place ?? {};
  const ownHome = needsOwnHome(options) && home;
  if (!worktree && !ownHome) return;
  await visit(options.executor, services, async (machine) => {
    if (ownHome) await machine.files.remove(ownHome);
    if (worktree) await removeWorktree(machine, worktree, false);
  }).catch((error: unknown) => {
    process.emitWarning(`What a failed start had made could not be removed: ${messageOf(error)}`, 'ReinsWarning');
  });
}

async function makePlace(
  machine: Executor,
  options: ResolvedOptions,
  { homes }: Services,
  keep?: (place: Place) => void,
): Promise<Place> {
  const { workspace, executor, storedAgent } = options;
  const key = randomBytes(6).toString('hex');
  const remote = isRemote(executor);
  const homeNamed = (name: string): string | Promise<string> =>
    remote ? join(machine.stateDir, 'homes', name) : homes.pathOf(name);
  let home: string | undefined;
  if (chosenHome(options, machine.home)) home = undefined;
  else if (needsOwnHome(options)) home = await (keep ? homeNamed(`session-${key}`) : machine.tempDir());
  else if (storedAgent) home = remote ? await homeNamed(basename(storedAgent.home)) : storedAgent.home;

  let place: Place = { cwd: await machine.files.realPath(options.cwd), home };
  await checkFolder(machine, place);
  if (keep && workspace?.type === 'worktree')
    place = { home, ...(await addWorktree(machine, place.cwd, workspace, key)) };
  keep?.(place);
  return place;
}

function needsOwnHome({ executor, seed, copyLogin }: ResolvedOptions): boolean {
  return executor?.type === 'sandbox' || seed !== undefined || Boolean(copyLogin);
}

/** A place that an earlier launch made may be gone, or on another machine. */
async function checkReturn({ files }: Executor, { cwd, home, worktree }: Place, resumes: boolean): Promise<void> {
  if ((await files.typeOf(cwd)) !== 'folder') throw outOfReach(worktree ? 'worktree' : 'workspace', cwd);
  if (resumes && home && (await files.typeOf(home)) !== 'folder') throw outOfReach('home', home);
}

async function checkFolder({ files }: Executor, { cwd, worktree }: Place): Promise<void> {
  if ((await files.typeOf(cwd)) === 'folder') return;
  const message = worktree
    ? `The session's worktree has no folder ${cwd}: that folder is not committed.`
    : `There is no folder ${cwd} ("cwd") where the agent runs.`;
  throw new ReinsError('invalid_options', message);
}
