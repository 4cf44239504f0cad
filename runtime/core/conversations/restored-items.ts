import { type KeptOptions, packOptions } from '../options/stored-options.js';
import { isRemote } from '../options/workspace-options.js';
import type { Services } from '../session/services.js';
import { type Leftover, Leftovers, nameFor } from '../workspaces/leftovers.js';
import { hasGrown } from '../workspaces/sweep-leftovers.js';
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
  /** The items that have been looked at in this launch, and those of them that this session alone adds to. */
  readonly #seen = new Set<string>();
  readonly #own = new Set<string>();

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

  /** Notes items that a restore has brought to a home which had nothing of their conversation. */
  async addRestored(names: string[]): Promise<void> {
    if (names.length === 0) return;
    await this.#begin();
    await this.#add(names);
  }

  /** Notes the items that the source has last read. One that belongs to another conversation counts only if it was restored. */
  async addRead(): Promise<void> {
    const fresh = this.#source.lastRead.filter(({ path }) => !this.#seen.has(path));
    if (!this.#leftover || fresh.length === 0) return;
    const others = fresh.some(({ bytes }) => bytes) ? await this.#leftovers.all() : [];
    const isRestored = (name: string): boolean =>
      others.some(({ place, items }) => place === this.#place && items[name]);
    for (const { path, bytes } of fresh) {
      this.#seen.add(path);
      if (!bytes) this.#own.add(path);
    }
    await this.#add(fresh.map(({ path }) => path).filter((name) => this.#own.has(name) || isRestored(name)));
  }

  /** Notes how large the items are, once the agent has ended. It never rejects. */
  async letGo(): Promise<void> {
    const leftover = this.#leftover;
    if (!leftover) return;
    leftover.startsUntil = undefined;
    for (const [name, item] of Object.entries(leftover.items))
      if (this.#own.has(name)) item.size = await this.#source.lastSizeOf(name);
    await this.#leftovers.save(leftover).catch(() => {});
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

  async #add(names: string[]): Promise<void> {
    const leftover = this.#leftover as Leftover;
    for (const name of names) leftover.items[name] = { paths: this.#source.pathsOf(name) };
    await this.#leftovers.save(leftover);
    this.#guest.services.homes.keepOutOfGit();
  }
}

async function forget({ items }: Leftover, source: Source): Promise<void> {
  for (const [name, item] of Object.entries(items))
    if (!(await hasGrown(item, () => source.sizeOf(name)))) await source.forget?.(name);
}
