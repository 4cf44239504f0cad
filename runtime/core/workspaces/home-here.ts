import type { Executor } from '../../../adapters/executors/executor.js';
import { localFiles } from '../../../adapters/executors/local-files.js';
import type { Erased, Store } from '../../../store/store.js';
import type { ResolvedOptions } from '../options/session-config.js';
import type { KeptOptions } from '../options/stored-options.js';
import type { Services } from '../session/services.js';
import { discardHome, homeOn } from './homes.js';

// The store has the path that a home got on the host that named it. Any other host makes its own, under the same name.

/** Where a machine has a home, or would make it. A client that only saves an agent leaves its home empty, and no worker takes that. */
export async function homeHere(
  machine: Pick<Executor, 'files' | 'stateDir'>,
  home: string,
  { retention, lease }: Store,
): Promise<string> {
  const { files } = machine;
  const own = homeOn(machine, home);
  if (own === home || retention !== 'disk') return home;
  const isThere = lease ? (await files.list(home)).length > 0 : (await files.typeOf(home)) === 'folder';
  return isThere ? home : own;
}

/** A session's options, in which the stored agent that lends it a login has the home that it has on this host. */
export async function withLenderHere(options: ResolvedOptions, { homes, store }: Services): Promise<ResolvedOptions> {
  const { storedAgent, copyLogin } = options;
  if (!storedAgent || copyLogin !== true) return options;
  const home = await homeHere({ files: localFiles, stateDir: homes.stateDir }, storedAgent.home, store);
  return { ...options, storedAgent: { ...storedAgent, home } };
}

/** Removes what this host has made in place of the homes of deleted sessions. It never rejects. */
export async function discardOwnHomesOf(erased: readonly Erased[], services: Services): Promise<void> {
  for (const { options } of erased) {
    const { place }: Partial<KeptOptions> = options?.plain ?? {};
    if (place?.home && place.madeBy) await discardOwnHome(place.home, services);
  }
}

/** Removes what this host has made in place of a home, unless a session or an agent needs it. It never rejects. */
export async function discardOwnHome(home: string, { homes, store }: Services): Promise<void> {
  const own = homeOn(homes, home);
  if (own !== home && !(await store.isHomeUsed(home).catch(() => true))) await discardHome(own, store);
}
