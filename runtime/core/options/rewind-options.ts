import { z } from 'zod';
import { identifier } from './parse.js';

/** The options of `session.rewind`. */
export interface RewindOptions {
  /**
   * Whether to take back what the session has changed in the files since. Without `checkpoints`, this fails with
   * `unsupported`. Default: `true`.
   */
  files?: boolean | undefined;
  /** Whether the model forgets that turn and all later ones. This needs no `checkpoints`. Default: `true`. */
  conversation?: boolean | undefined;
  /**
   * Whether to overwrite changes that were made outside the session. Undoing the rewind brings them back.
   * Default: `false`.
   */
  force?: boolean | undefined;
  /**
   * Makes the call safe to repeat. A rewind that has this id already is returned, and not made again.
   * Default: a random UUID.
   */
  id?: string | undefined;
}

/** Checks `RewindOptions`. */
export const rewindOptions = z
  .strictObject({ files: z.boolean(), conversation: z.boolean(), force: z.boolean(), id: identifier })
  .partial()
  .refine(({ files, conversation }) => files !== false || conversation !== false, 'expected files or conversation');
