import { randomBytes, randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { callerEnv } from '../../../adapters/shared/environment.js';
import { messageOf, ReinsError } from '../../../machines/contract/index.js';
import type { WorktreeOptionsRecord, WorktreeStore, WorktreeToken } from '../../../store/worktree-store.js';
import { defined } from '../options/parse.js';
import { absoluteOptions } from '../options/session-config.js';
import { packOptions, unpackOptions } from '../options/stored-options.js';
import { checkRemotePaths } from '../options/workspace-options.js';
import type { WorktreeOptions } from '../options/worktree-options.js';
import type { Services } from '../session/services.js';
import { visit } from '../workspaces/connect.js';
import { storeFolderOf } from '../workspaces/homes.js';
import { checkFolder } from '../workspaces/make-workspace.js';
import { planWorktree } from './plan-worktree.js';
import { undoWorktree, undoWorktreeScript } from './remove-worktree.js';
import type { Site } from './site.js';
import { WorktreeDriver } from './worktree-driver.js';

/** The sealer's name for a worktree's options. No session's id has a control character. */
const subjectOf = (id: string): string => `worktree\n${id}`;

/** The worktree that `createWorktree` has made under an id. */
export async function storedSite(id: string, services: Services): Promise<Site | undefined> {
  const [record] = (await services.store.worktrees?.list({ id })) ?? [];
  return record && unpack(id, record.options, services);
}

/** Makes a worktree with no session, or finds the one that has its id. `closing` gives the making up too. */
export async function createWorktree(
  given: WorktreeOptions & { id: string },
  services: Services,
  closing: AbortSignal,
): Promise<Site> {
  const { id, signal, onOutput, branch, base, copy, setup, ...rest } = given;
  const { worktrees } = services.store;
  if (!worktrees)
    throw new ReinsError(
      'unsupported',
      'With "store: false" nothing keeps a worktree\'s id, so createWorktree is refused.',
    );
  checkRemotePaths(rest);
  const { cwd, executor } = await absoluteOptions(rest);
  const workspace = defined({ type: 'worktree' as const, branch, base, copy, setup });
  const wanted = { ...defined(rest), cwd, executor, workspace, env: callerEnv(rest.env ?? {}, process.env) };

  const claim = { id, token: randomUUID() };
  let planned: WorktreeOptionsRecord | undefined;
  const driver = new WorktreeDriver(
    {
      ...{ executor, timeouts: rest.timeouts, onOutput },
      abandoned: () => worktrees.abandoned(),
      clear: (abandoned) => clearAbandoned(abandoned, worktrees, services),
      async claim() {
        const found = await worktrees.claim(claim, services.supervisor.traces).catch((error: ReinsError) => {
          if (error.code !== 'conflict') throw error;
        });
        if (!found) return 'busy';
        const { isReady, options } = found;
        if (options && isReady) return sameAs(wanted, id, await unpack(id, options, services));
        if (options) await undoPlanned(id, options, services);
        return 'taken';
      },
      async plan(machine) {
        const source = await machine.files.realPath(cwd);
        await checkFolder(machine, { cwd: source });
        const place = await planWorktree(machine, source, workspace, randomBytes(6).toString('hex'));
        const site = { ...wanted, place: { ...place, madeBy: storeFolderOf(services.store) } };
        planned = await packOptions(subjectOf(id), site, services.sealer);
        await worktrees.plan(claim, planned);
        await machine.undoIfCutOff?.(undoWorktreeScript(place.worktree));
        return site;
      },
      async keep(machine) {
        await machine.undoIfCutOff?.('');
        await worktrees.keep(claim);
        services.homes.keepOutOfGit();
      },
      undo: () => giveUp(claim, planned, services),
    },
    services,
  );
  try {
    return await driver.make(closing, signal);
  } catch (error) {
    throw closing.reason ?? error;
  } finally {
    await driver.close();
  }
}

async function clearAbandoned(id: string, worktrees: WorktreeStore, services: Services): Promise<void> {
  const claim = { id, token: randomUUID() };
  // Another process may have got there first.
  const found = await worktrees.claim(claim, services.supervisor.traces).catch(() => undefined);
  if (found && !found.isReady) await giveUp(claim, found.options, services);
}

async function giveUp(
  claim: WorktreeToken,
  options: WorktreeOptionsRecord | undefined,
  services: Services,
): Promise<void> {
  if (options) await undoPlanned(claim.id, options, services);
  await services.store.worktrees?.release(claim).catch(() => {});
}

/** A copy of a store must not remove what its original went on to finish. */
async function undoPlanned(id: string, options: WorktreeOptionsRecord, services: Services): Promise<void> {
  try {
    const { executor, place } = await unpack(id, options, services);
    if (place.madeBy !== storeFolderOf(services.store)) return;
    await visit(executor, services, (machine) => undoWorktree(machine, place.worktree));
  } catch (error) {
    process.emitWarning(`The unfinished worktree "${id}" could not be removed: ${messageOf(error)}`, 'ReinsWarning');
  }
}

/** Refuses a repeat that asks for another worktree than the one that has its id. */
function sameAs(wanted: Omit<Site, 'place'>, id: string, site: Site): Site {
  const termsOf = ({ cwd, workspace, executor, owner }: Omit<Site, 'place'>): Record<string, unknown> =>
    JSON.parse(JSON.stringify({ cwd, ...workspace, executor, owner }));
  const [now, before] = [termsOf(wanted), termsOf(site)];
  const changed = Object.keys({ ...now, ...before }).find((name) => !isDeepStrictEqual(now[name], before[name]));
  if (!changed) return site;
  throw new ReinsError(
    'conflict',
    `The worktree "${id}" exists with another "${changed}". Remove it, or use a new id.`,
  );
}

function unpack(id: string, options: WorktreeOptionsRecord, { sealer }: Services): Promise<Site> {
  return unpackOptions(subjectOf(id), options, sealer, id) as Promise<Site>;
}
