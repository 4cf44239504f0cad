import { z } from 'zod';
import { isWithin } from '../../adapters/executors/mounts.js';
import { ReinsError } from '../../machines/contract/index.js';
import { noSuchSession, sessionOwned } from '../../store/errors.js';
import { parse } from '../core/options/parse.js';
import type { KeptOptions, Placement, WorktreeInfo } from '../core/options/stored-options.js';
import { listSessions } from '../core/session/listings.js';
import type { LiveSessions } from '../core/session/live-sessions.js';
import { visit } from '../core/workspaces/connect.js';
import { diffWorktree } from '../core/workspaces/diff.js';
import { removeWorktree } from '../core/workspaces/git.js';

const removeOptions = z.strictObject({ force: z.boolean().default(false) });

type Located = Pick<KeptOptions, 'executor'> & Placement & { worktree: WorktreeInfo };

/** A session's git worktree. It stays until it is removed here, or with git. */
export class Worktree {
  /** On the machine where the agent runs. */
  readonly path: string;
  readonly branch: string;
  /** The commit that it started from. */
  readonly base: string;
  readonly #located: Located;
  readonly #sessions: () => LiveSessions;

  /** `sessions` throws once the runtime is closed. */
  static async of(sessionId: string, sessions: () => LiveSessions): Promise<Worktree> {
    const stored = await sessions().stored(sessionId);
    const options = sessions().find(sessionId)?.config.options ?? (stored && (await sessions().optionsOf(stored)));
    if (!options) throw noSuchSession(sessionId);
    const { place, executor } = options;
    if (!place?.worktree) throw new ReinsError('not_found', `Session "${sessionId}" has no worktree.`);
    return new Worktree({ ...place, worktree: place.worktree, executor }, sessions);
  }

  private constructor(located: Located, sessions: () => LiveSessions) {
    this.path = located.worktree.path;
    this.branch = located.worktree.branch;
    this.base = located.worktree.base;
    this.#located = located;
    this.#sessions = sessions;
  }

  /** A patch from `base` to the files as they are now, committed or not. Ignored files are left out. */
  async diff(): Promise<string> {
    const { executor, worktree } = this.#located;
    return visit(executor, this.#sessions().services, (machine) => diffWorktree(machine, worktree));
  }

  /**
   * Removes the worktree and its branch. It fails with `session_owned` while a session is open in it, and, unless `force`
   * is set, with `unsaved_work` while it has uncommitted changes or commits that no other branch or tag has.
   */
  async remove(options: { force?: boolean | undefined } = {}): Promise<void> {
    const { force } = parse(removeOptions, options, 'options');
    const { executor, worktree } = this.#located;
    const sessions = this.#sessions();
    const all = await listSessions(sessions.services.store, sessions.all(), {});
    const open = all.find(({ live, cwd }) => live && isWithin(worktree.path, cwd));
    if (open) throw sessionOwned(open.id, open.heldBy);
    await visit(executor, sessions.services, (machine) => removeWorktree(machine, worktree, force));
  }
}
