import { messageOf } from '../../../machines/contract/index.js';
import { unpackOptions } from '../options/stored-options.js';
import type { Services } from '../session/services.js';
import { visit } from './connect.js';
import { discardOwnHome } from './home-here.js';
import { isUntouched, sizeOfFile } from './item-size.js';
import { type Item, type Leftover, Leftovers } from './leftovers.js';
import { sweepHomes } from './noted-homes.js';
import { sweepRemoteHomes } from './remote-homes.js';

/** Removes what this host has left for sessions that are gone, whichever host deleted them. It never rejects. */
export async function sweepLeftovers(services: Services): Promise<void> {
  if (services.store.retention !== 'disk') return;
  // A store that does not answer is asked again by the next sweep.
  for (const step of [sweep, sweepHomes, sweepRemoteHomes]) await step(services).catch(() => {});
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
    const sized = Object.entries(leftover.items).filter(([, { size }]) => size !== undefined);
    const items = sized.filter(([name]) => !needed.has(place + name));
    // Only this record has the sizes of the items that a fork still needs.
    const held = sized.filter(([name]) => needed.has(place + name));
    if (held.length > 0 && items.length === 0) continue;
    try {
      // A machine that does not answer is waited for once.
      if (unreached.has(place)) throw unreached.get(place);
      await remove(leftover, items, services);
    } catch (error) {
      if (leftover.executor) unreached.set(place, error);
      const what = `Remove ${items.map(([name]) => name).join(', ')} of the deleted session "${sessionId}" yourself`;
      process.emitWarning(`${what}: ${messageOf(error)}`, 'ReinsWarning');
    }
    if (held.length === 0) await leftovers.drop(leftover);
    else await leftovers.save({ ...leftover, items: Object.fromEntries(held) });
  }
}

async function remove(leftover: Leftover, items: [string, Item][], services: Services): Promise<void> {
  const { sessionId, place, executor: packed, home, needsAgent } = leftover;
  // An item without paths is measured later, by its agent.
  const unwanted = items.filter(([, { paths }]) => paths.length === 0);
  const onDisk = items.filter(([, { paths }]) => paths.length > 0);
  if (onDisk.length > 0) {
    const { executor } = packed ? await unpackOptions(sessionId, packed, services.sealer) : {};
    await visit(executor, services, async ({ files }) => {
      for (const [name, item] of onDisk) {
        if (!(await isUntouched(item, (size) => sizeOfFile(files, name, size)))) continue;
        for (const path of item.paths) await files.remove(path);
        unwanted.push([name, item]);
      }
    });
  }
  if (home) await discardOwnHome(home, services);
  // No agent will run again in a home that was the session's own.
  else if (needsAgent && unwanted.length > 0) {
    const due = await Leftovers.forAgent(services.homes, place);
    const earlier = await due.find(leftover);
    await due.save({ sessionId, place, items: { ...earlier?.items, ...Object.fromEntries(unwanted) } });
  }
}
