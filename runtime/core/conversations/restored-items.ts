import { type KeptOptions, packOptions } from '../options/stored-options.js';
import { isRemote } from '../options/workspace-options.js';
import type { Services } from '../session/services.js';
import { isUntouched } from '../workspaces/item-size.js';
import { type Item, type Leftover, Leftovers, nameFor } from '../workspaces/leftovers.js';
import type { Source } from './source.js';

/** Longer than any start of a fork. */
const START_MS = 3_600_000;

/** The session that a launch is for. */
export interface Guest {
  sessionId: string;
  /** The session that it is forked from, if it is new. */
  parentId?: string | undefined;
  options: Pick<KeptOptions, 'executor' | 'place'>;
  services: Pick<Services, 'homes' | 'sealer'>;
}

/**
 * Notes what a session has in a home that got its conversation from the store, so that it goes when the session does.
 * That includes its later branches. The home in which a conversation began keeps what the agent saved there.
 */
export class RestoredItems {
  readonly #guest: Guest;
  readonly #source: Source;
  readonly #leftovers: Leftovers;
  readonly #place: string;
  /** Absent while nothing has been restored here. */
  #leftover?: Leftover;
  /** The conversation that this launch resumes, if it began in this home or someone else has added to it. */
  #foreignId?: string;

  /** Also has the agent delete its records of the sessions that have been deleted since it last ran here. */
  static async open(guest: Guest, source: Source): Promise<RestoredItems> {
    const { sessionId, parentId, options, services } = guest;
    const place = nameFor(isRemote(options.executor) && options.executor, source.place);
    const due = await Leftovers.forAgent(services.homes, place);
    // One that fails is left for the next launch.
    for (const leftover of await due.all())
      await forget(leftover, source).then(
        () => due.drop(leftover),
        () => {},
      );
    const items = new RestoredItems(guest, source, await Leftovers.ofSessions(services.homes), place);
    items.#leftover = await items.#leftovers.find({ sessionId, place });
    if (parentId !== undefined && (await items.#leftovers.find({ sessionId: parentId, place }))) await items.#begin();
    return items;
  }

  private constructor(guest: Guest, source: Source, leftovers: Leftovers, place: string) {
    this.#guest = guest;
    this.#source = source;
    this.#leftovers = leftovers;
    this.#place = place;
  }

  /** Keeps for good what has changed since the session last ran here. It must come before a restore or the agent writes. */
  async checkBefore(nativeId: string): Promise<void> {
    if (!this.#leftover) return;
    const { items } = this.#leftover;
    for (const [name, item] of Object.entries(items))
      if (!(await isUntouched(item, (size) => this.#source.sizeOf(name, size).catch(() => undefined))))
        item.size = undefined;
    await this.#leftovers.save(this.#leftover);
    const found = await this.#source.itemsOf(nativeId);
    if (found.some(({ path, bytes }) => !bytes && items[path]?.size === undefined)) this.#foreignId = nativeId;
  }

  /** Notes a restore, and the items that it has brought to a home which had nothing of their conversation. */
  async addRestored(gained: string[]): Promise<void> {
    if (gained.length > 0) await this.#begin();
    if (!this.#leftover) return;
    for (const name of gained) this.#add(name, 0);
    await this.#measure(Object.keys(this.#leftover.items), 'sizeOf');
  }

  /** Notes the items that the source has last read. One of another conversation gets no size, and is only held for this one. */
  async addRead(nativeId: string | undefined, promptsSent: number): Promise<void> {
    const read = this.#source.lastRead;
    if (!this.#leftover || read.length === 0) return;
    if (this.#source.promptsAdded > promptsSent) this.#foreignId = nativeId;
    for (const { path, bytes } of read) {
      const item = this.#add(path, bytes ? undefined : 0);
      if (!bytes && nativeId === this.#foreignId) item.size = undefined;
    }
    await this.#measure(
      read.flatMap(({ path, bytes }) => (bytes ? [] : path)),
      'lastSizeOf',
    );
  }

  /** Notes that the agent has ended. It never rejects. */
  async letGo(): Promise<void> {
    if (!this.#leftover?.startsUntil) return;
    this.#leftover.startsUntil = undefined;
    await this.#leftovers.save(this.#leftover).catch(() => {});
  }

  async #begin(): Promise<void> {
    const { sessionId, parentId, options, services } = this.#guest;
    const { executor, place } = options;
    this.#leftover ??= {
      ...{ sessionId, place: this.#place, needsAgent: this.#source.forget !== undefined, items: {} },
      executor: isRemote(executor) ? await packOptions(sessionId, { executor }, services.sealer) : undefined,
      startsUntil: parentId === undefined ? undefined : Date.now() + START_MS,
      home: place?.madeBy ? place.home : undefined,
    };
  }

  #add(name: string, size: number | undefined): Item {
    const { items } = this.#leftover as Leftover;
    items[name] ??= { paths: this.#source.pathsOf(name), size };
    return items[name];
  }

  /** An item that has no size never gets one. */
  async #measure(names: string[], how: 'sizeOf' | 'lastSizeOf'): Promise<void> {
    const leftover = this.#leftover as Leftover;
    for (const name of names) {
      const item = leftover.items[name];
      if (item?.size !== undefined) item.size = (await this.#source[how](name, item.size)) ?? item.size;
    }
    await this.#leftovers.save(leftover);
    this.#guest.services.homes.keepOutOfGit();
  }
}

async function forget({ items }: Leftover, source: Source): Promise<void> {
  for (const [name, item] of Object.entries(items))
    if (await isUntouched(item, (size) => source.sizeOf(name, size))) await source.forget?.(name);
}
