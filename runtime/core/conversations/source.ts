import { parseJsonObject } from '../../../adapters/shared/json-lines.js';
import type { ConversationFile, ConversationLines } from '../../../machines/contract/index.js';
import type { Growth, StoredCopy } from './stored-copy.js';

/** An agent's own record of its conversations, during one launch. */
export interface Source {
  /** The folder or the database that has them. Its items are files, or else conversations. */
  readonly place: string;
  /** The items of the conversation that was read last. */
  readonly lastRead: ConversationFile[];
  /** How many prompts the reads of this launch have found added, by anyone. */
  readonly promptsAdded: number;
  has(nativeId: string): Promise<boolean>;
  /** The items in which the agent may have a conversation now. */
  itemsOf(nativeId: string): Promise<ConversationFile[]>;
  /** Each part of a conversation, with what it has beyond the copy. None if the agent does not have it. */
  read(nativeId: string, copy: StoredCopy): Promise<Growth[]>;
  /** Gives the agent what it lacks of the copy, if anything. If it had nothing of it, this names the items that it has gained. */
  restore(nativeId: string, copy: StoredCopy): Promise<{ gained: string[] } | undefined>;
  /** The files and folders that go with an item. */
  pathsOf(item: string): string[];
  /** A number that rises as an item grows, if that can be told, and is 0 once it is gone. `lastSize` saves reading it all. */
  sizeOf(item: string, lastSize?: number): Promise<number | undefined>;
  /** The same for an item that has just been read, which may cost less. */
  lastSizeOf(item: string, lastSize?: number): Promise<number | undefined>;
  /** Has the agent delete its own record of an item. */
  readonly forget?: ((item: string) => Promise<void>) | undefined;
}

/** Whether storing it would change its part. */
export function isNews({ base, start, text }: Growth): boolean {
  return base?.bytes !== start + text.length;
}

/** How many of some lines are prompts, as far as their adapter can tell. */
export function promptsIn(text: Buffer | string, saved: ConversationLines): number {
  if (!saved.isPrompt) return 0;
  return String(text)
    .split('\n')
    .filter((line) => saved.isPrompt?.(parseJsonObject(line) ?? {})).length;
}
