import { z } from 'zod';
import { identifier } from './parse.js';

/** The options of `session.rewind`. */
export interface RewindOptions {
  /** Whether the files go back, which needs `checkpoints`. Default: true. */
  files?: boolean | undefined;
  /** Whether the conversation goes back. Default: true. */
  conversation?: boolean | undefined;
  /** Overwrites changes that were made outside the session. Undoing the rewind brings them back. */
  force?: boolean | undefined;
  /** Makes the call safe to repeat: a rewind that has this id already is not made again. Default: a random UUID. */
  id?: string | undefined;
}

/** Checks `RewindOptions`. */
export const rewindOptions = z
  .strictObject({ files: z.boolean(), conversation: z.boolean(), force: z.boolean(), id: identifier })
  .partial()
  .refine(({ files, conversation }) => files !== false || conversation !== false, 'expected files or conversation');
