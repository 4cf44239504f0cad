import { z } from 'zod';
import { name } from './schemas.js';

/** All that a client may set of a worktree. */
export const newWorktree = z
  .strictObject({
    id: name.max(170).describe('With one, the call is safe to repeat. All of yours that name it share it.'),
    cwd: z.string().min(1).describe('Under a root, or relative to the first. Default: that root.'),
    branch: name.describe("New or not. It must begin with one of the server's prefixes."),
    base: name,
  })
  .partial();

/** A worktree. */
export const worktree = z
  .object({
    id: z.string(),
    path: z.string(),
    cwd: z.string(),
    sourceCwd: z.string(),
    branch: z.string(),
    base: z.string(),
  })
  .meta({ id: 'Worktree' });

/** The body of `POST /worktrees`. */
export type NewWorktreeBody = z.infer<typeof newWorktree>;

/** A worktree, as clients get it. */
export type WorktreeBody = z.infer<typeof worktree>;
