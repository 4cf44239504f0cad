import type { Growth, StoredCopy } from './stored-copy.js';

/** Both directions hold a whole part in memory. */
export const MAX_PART_BYTES = 256 << 20;

/** An agent's own record of its conversations, during one launch. */
export interface Source {
  has(nativeId: string): Promise<boolean>;
  /** Each part of a conversation, with what it has beyond the copy. None if the agent does not have it. */
  read(nativeId: string, copy: StoredCopy): Promise<Growth[]>;
  /** Gives the agent what it lacks of the copy, and says whether there was any. */
  restore(nativeId: string, copy: StoredCopy): Promise<boolean>;
}

/** Whether storing it would change its part. */
export function isNews({ base, start, text }: Growth): boolean {
  return base?.bytes !== start + text.length;
}
