import { createHash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { localFiles } from '../../../adapters/executors/local-files.js';
import { parseJsonObject } from '../../../adapters/shared/json-lines.js';
import type { StoredOptions } from '../../../store/store.js';
import type { Homes } from './homes.js';

/** Something of a session that a host has put outside the store. */
export interface Item {
  /** The files and folders to remove. */
  paths: string[];
  /** How large the session last left it. Without a size it may hold someone else's work, and is kept for good. */
  size?: number | undefined;
}

/** What a host has put in one place for a session. Another host may delete that session, and would know nothing of it. */
export interface Leftover {
  sessionId: string;
  /** Stands for the machine, and for the folder or database there. */
  place: string;
  /** The way to that machine, if it is another. */
  executor?: StoredOptions | undefined;
  /** The home that the store names, if this host may have made one in its place. */
  home?: string | undefined;
  /** Until this time, its session may be a new one that the store does not show yet. */
  startsUntil?: number | undefined;
  /** Whether the agent has a record of the items, which only it can delete. */
  needsAgent?: boolean;
  /** By the path of a file, or by the id of a conversation. */
  items: Record<string, Item>;
}

/** A name for a file that gives nothing away. */
export const nameFor = (...parts: unknown[]): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);

/** A folder with a file for each leftover. It lies among the homes of a store on disk. */
export class Leftovers {
  readonly #folder: string;

  /** Those that wait for their sessions to be deleted. */
  static async ofSessions(homes: Homes): Promise<Leftovers> {
    return new Leftovers(await homes.notesOf('leftovers'));
  }

  /** Those that stand for whole homes, by their `place`. Only one that a session's start has made has a `sessionId`. */
  static async ofHomes(homes: Homes): Promise<Leftovers> {
    return new Leftovers(await homes.notesOf('leftovers-homes'));
  }

  /** Those that stand for the remote homes of stored agents. Their `sessionId` is the agent's id. */
  static async ofAgents(homes: Homes): Promise<Leftovers> {
    return new Leftovers(await homes.notesOf('leftovers-agents'));
  }

  /** Those of deleted sessions that wait for an agent to run in their place. */
  static async forAgent(homes: Homes, place: string): Promise<Leftovers> {
    return new Leftovers(await homes.notesOf(`leftovers-${place}`));
  }

  private constructor(folder: string) {
    this.#folder = folder;
  }

  async all(): Promise<Leftover[]> {
    const found: Leftover[] = [];
    for (const name of existsSync(this.#folder) ? await localFiles.list(this.#folder) : []) {
      const leftover = name.endsWith('.json') && (await read(join(this.#folder, name)));
      if (leftover) found.push(leftover);
    }
    return found;
  }

  find(key: Pick<Leftover, 'sessionId' | 'place'>): Promise<Leftover | undefined> {
    return read(this.#pathOf(key));
  }

  async save(leftover: Leftover): Promise<void> {
    const draft = join(this.#folder, randomUUID());
    await localFiles.write(draft, JSON.stringify(leftover));
    await rename(draft, this.#pathOf(leftover));
  }

  drop(leftover: Leftover): Promise<void> {
    return localFiles.remove(this.#pathOf(leftover));
  }

  #pathOf({ sessionId, place }: Pick<Leftover, 'sessionId' | 'place'>): string {
    return join(this.#folder, `${nameFor(sessionId, place)}.json`);
  }
}

async function read(path: string): Promise<Leftover | undefined> {
  return existsSync(path) ? (parseJsonObject((await localFiles.read(path)) ?? '') as Leftover | undefined) : undefined;
}
