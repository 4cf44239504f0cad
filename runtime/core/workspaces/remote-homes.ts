import { basename } from 'node:path';
import { messageOf } from '../../../machines/contract/index.js';
import type { AgentRecord, Erased } from '../../../store/store.js';
import { type KeptOptions, unpackOptions } from '../options/stored-options.js';
import { isRemote } from '../options/workspace-options.js';
import type { Services } from '../session/services.js';
import { visit } from './connect.js';
import { discardOwnHome, discardOwnHomesOf } from './home-here.js';
import { homeOn, isMadeFor, type RemoteHome } from './homes.js';

// The store removes the homes at the paths that it has. The runtime removes this host's stand-ins for those, and the homes
// on other machines, the way to which is sealed.
// None of these functions rejects: a machine that is gone for good must not keep its sessions in the store.

/** Removes the homes that deleted sessions had on other machines, unless another session or an agent needs them. */
export async function discardRemoteHomesOf(erased: readonly Erased[], services: Services): Promise<void> {
  await discardOwnHomesOf(erased, services);
  const found: RemoteHome[] = [];
  for (const { id, options } of erased) {
    const { place, storedAgent }: Partial<KeptOptions> = options?.plain ?? {};
    if (!options || !place?.home || place.madeBy) continue;
    const { home } = place;
    try {
      const isAgents = storedAgent && basename(storedAgent.home) === basename(home);
      if (isAgents && (await services.store.agents({ id: storedAgent.id })).length > 0) continue;
      const { executor } = await unpackOptions(id, options, services.sealer);
      if (executor) found.push({ executor, home });
    } catch (error) {
      warn([home], error);
    }
  }
  await discard(found, services, (path) => services.store.isHomeUsed(path));
}

/** Removes the home that a removed agent had on the machine of its own executor, unless a session needs it. */
export async function discardRemoteHomeOfAgent(agent: AgentRecord, services: Services): Promise<void> {
  await discardOwnHome(agent.home, services);
  // Without the seal key, nothing says that it has one.
  const { executor } = await services.directory.open(agent).catch((): Partial<KeptOptions> => ({}));
  if (executor && isRemote(executor))
    await discard([{ executor, home: agent.home }], services, (path) => services.store.isHomeUsed(path));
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
