import { stat } from 'node:fs/promises';
import { messageOf } from '../../../machines/contract/index.js';
import { unpackOptions } from '../options/stored-options.js';
import type { Services } from '../session/services.js';
import { visit } from './connect.js';
import { discardOwnHome } from './home-here.js';
import { type Item, type Leftover, Leftovers } from './leftovers.js';

/** Removes what this host has left for sessions that are gone, whichever host deleted them. It never rejects. */
export async function sweepLeftovers(services: Services): Promise<void> {
  if (services.store.retention !== 'disk') return;
  // A store that does not answer is asked again by the next sweep.
  await sweep(services).catch(() => {});
}

/** The size of a file on this machine. */
export async function sizeOfFile(path: string): Promise<number | undefined> {
  return (await stat(path).catch(() => undefined))?.size;
}

/** Whether someone has gone on with an item since its session let go of it. */
export async function hasGrown({ size }: Item, sizeNow: () => Promise<number | undefined>): Promise<boolean> {
  return size !== undefined && ((await sizeNow()) ?? 0) > size;
}

async function sweep(services: Services): Promise<void> {
  const leftovers = await Leftovers.ofSessions(services.homes);
  const all = await leftovers.all();
  if (all.length === 0) return;
  const stored = new Set((await services.store.heads(all.map(({ sessionId }) => sessionId))).map(({ id }) => id));
  const living = new Set(
    all.filter(({ sessionId, startsUntil = 0 }) => stored.has(sessionId) || startsUntil > Date.now()),
  );
  // A fork may go on from its original's file.
  const needed = new Set([...living].flatMap(({ place, items }) => Object.keys(items).map((name) => place + name)));
  const unreached = new Map<string, unknown>();
  for (const leftover of all.filter((each) => !living.has(each))) {
    const { sessionId, place } = leftover;
    const items = Object.entries(leftover.items).filter(([name]) => !needed.has(place + name));
    try {
      // A machine that does not answer is waited for once.
      if (unreached.has(place)) throw unreached.get(place);
      await remove(leftover, items, services);
    } catch (error) {
      if (leftover.executor) unreached.set(place, error);
      const what = `Remove ${items.map(([name]) => name).join(', ')} of the deleted session "${sessionId}" yourself`;
      process.emitWarning(`${what}: ${messageOf(error)}`, 'ReinsWarning');
    }
    await leftovers.drop(leftover);
  }
}

async function remove(leftover: Leftover, items: [string, Item][], services: Services): Promise<void> {
  const { sessionId, place, executor: packed, home, needsAgent } = leftover;
  const unwanted: [string, Item][] = [];
  for (const [name, item] of items)
    if (item.paths.length === 0 || !(await hasGrown(item, () => sizeOfFile(name)))) unwanted.push([name, item]);
  const paths = unwanted.flatMap(([, item]) => item.paths);
  if (paths.length > 0) {
    const { executor } = packed ? await unpackOptions(sessionId, packed, services.sealer) : {};
    await visit(executor, services, async ({ files }) => {
      for (const path of paths) await files.remove(path);
    });
  }
  if (home) await discardOwnHome(home, services);
  // No agent will run again in a home that was the session's own.
  else if (needsAgent && unwanted.length > 0)
    await (await Leftovers.forAgent(services.homes, place)).save({
      sessionId,
      place,
      items: Object.fromEntries(unwanted),
    });
}
