import { basename } from 'node:path';
import { messageOf } from '../../../machines/contract/index.js';
import type { AgentRecord, Erased } from '../../../store/store.js';
import { type KeptOptions, packOptions, unpackOptions } from '../options/stored-options.js';
import { isRemote } from '../options/workspace-options.js';
import type { Services } from '../session/services.js';
import { visit } from './connect.js';
import { discardOwnHome, discardOwnHomesOf } from './home-here.js';
import { homeOn, isMadeFor, type RemoteHome } from './homes.js';
import { Leftovers, nameFor } from './leftovers.js';

// The store removes the homes at the paths that it has. The runtime removes this host's stand-ins for those, and the homes
// on other machines, the way to which is sealed.
// No deletion rejects: a machine that is gone for good must not keep its sessions in the store.

/** Removes the homes that deleted sessions had on other machines, unless another session or an agent needs them. */
export async function discardRemoteHomesOf(erased: readonly Erased[], services: Services): Promise<void> {
  await discardOwnHomesOf(erased, services);
  const found: RemoteHome[] = [];
  for (const { id, options } of erased) {
    const { place, storedAgent }: Partial<KeptOptions> = options?.plain ?? {};
    if (!options || !place?.home || place.madeBy) continue;
    const { home } = place;
    try {
      const { executor } = await unpackOptions(id, options, services.sealer);
      if (!executor) continue;
      const isAgents = storedAgent && basename(storedAgent.home) === basename(home);
      const [agent] = isAgents ? await services.store.agents({ id: storedAgent.id }) : [];
      if (agent) await keepWay(agent.id, { executor, home }, services);
      else found.push({ executor, home });
    } catch (error) {
      warn([home], error);
    }
  }
  await discard(found, services, (path) => services.store.isHomeUsed(path));
}

/** Removes the homes that a removed agent had on other machines, unless a session needs them. */
export async function discardRemoteHomeOfAgent(agent: AgentRecord, services: Services): Promise<void> {
  await discardOwnHome(agent.home, services);
  // Without the seal key, nothing says that it has one.
  const { executor } = await services.directory.open(agent).catch((): Partial<KeptOptions> => ({}));
  const own = executor && isRemote(executor) ? [{ executor, home: agent.home }] : [];
  const others = await takeWays(agent.id, services).catch((error: unknown) => warn([agent.home], error));
  await discard([...own, ...(others ?? [])], services, (path) => services.store.isHomeUsed(path));
}

/** Keeps the way to an agent's home on a machine that, it may be, only a deleted session has named. */
async function keepWay(agentId: string, { executor, home }: RemoteHome, { homes, sealer }: Services): Promise<void> {
  const way = { sessionId: agentId, place: nameFor(executor), home, items: {} };
  await (await Leftovers.ofAgents(homes)).save({ ...way, executor: await packOptions(agentId, { executor }, sealer) });
}

/** Gives what `keepWay` has kept for an agent, and forgets it. */
async function takeWays(agentId: string, { homes, sealer }: Services): Promise<RemoteHome[]> {
  const ways = await Leftovers.ofAgents(homes);
  const found: RemoteHome[] = [];
  for (const way of await ways.all()) {
    if (way.sessionId !== agentId || !way.executor || !way.home) continue;
    const { executor } = await unpackOptions(agentId, way.executor, sealer);
    if (executor) found.push({ executor, home: way.home });
    await ways.drop(way);
  }
  return found;
}

/** Removes the remote homes whose way this host has kept, if another host has removed their agent. */
export async function sweepRemoteHomes(services: Services): Promise<void> {
  const { homes, store } = services;
  const ways = store.lease ? await (await Leftovers.ofAgents(homes)).all() : [];
  for (const id of new Set(ways.map(({ sessionId }) => sessionId))) {
    if ((await store.agents({ id })).length > 0) continue;
    await discard(await takeWays(id, services), services, (path) => store.isHomeUsed(path));
  }
}

/** Removes the homes on other machines that last only as long as the runtime. */
export function discardTemporaryRemoteHomes(services: Services): Promise<void> {
  return discard(services.homes.temporaryRemote, services, async () => false);
}

/** Visits each machine once, so that one which does not answer is waited for once. */
async function discard(
  remote: RemoteHome[],
  services: Services,
  isUsed: (path: string) => Promise<boolean>,
): Promise<void> {
  const byMachine = new Map<string, string[]>();
  for (const { executor, home } of remote.filter(({ home }) => isMadeFor(services.store, home))) {
    const key = JSON.stringify(executor);
    byMachine.set(key, [...(byMachine.get(key) ?? []), home]);
  }
  const visits = [...byMachine].map(([executor, homes]) =>
    visit(JSON.parse(executor), services, async (machine) => {
      for (const home of homes) {
        if (await isUsed(homeOn(machine, home))) continue;
        await machine.files.remove(homeOn(machine, home));
        services.homes.forgetRemote({ executor: JSON.parse(executor), home });
      }
    }).catch((error: unknown) => warn(homes, error)),
  );
  await Promise.all(visits);
}

function warn(homes: string[], error: unknown): void {
  const names = homes.map((home) => basename(home)).join(', ');
  process.emitWarning(
    `Remove the home ${names} from Reins' state folder on the other machine yourself: ${messageOf(error)}`,
    'ReinsWarning',
  );
}
