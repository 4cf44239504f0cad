import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { isWithin } from '../../adapters/executors/mounts.js';
import { sessionOwned } from '../../store/errors.js';
import { defined, parse } from '../core/options/parse.js';
import {
  type Command,
  type CommitOptions,
  command,
  commitMessage,
  commitOptions,
  type ExecOptions,
  execOptions,
  type WorktreeOptions,
  worktreeOptions,
} from '../core/options/worktree-options.js';
import { listSessions } from '../core/session/listings.js';
import type { LiveSessions } from '../core/session/live-sessions.js';
import { visit } from '../core/workspaces/connect.js';
import { diffWorktree } from '../core/workspaces/diff.js';
import { type CommitResult, commit } from '../core/worktrees/commit.js';
import { createWorktree, storedSite } from '../core/worktrees/create-worktree.js';
import { type ExecResult, exec } from '../core/worktrees/exec.js';
import { removeWorktree } from '../core/worktrees/remove-worktree.js';
import type { Site } from '../core/worktrees/site.js';

const removeOptions = z.strictObject({ force: z.boolean().default(false) });

/** What a listing shows of a worktree. Its paths are on the machine of its executor. */
export interface WorktreeSummary {
  /** For `runtime.worktree` and the `workspace` option. A session's own worktree has that session's id. */
  readonly id: string;
  /** The top folder of the worktree. */
  readonly path: string;
  /** The folder in it that stands for `sourceCwd`. Agents and commands work there. */
  readonly cwd: string;
  /** The folder that it was made from. */
  readonly sourceCwd: string;
  /** The branch that is checked out in it. */
  readonly branch: string;
  /** The commit that it started from. */
  readonly base: string;
  /** The `owner` label that it was made with. */
  readonly owner?: string;
}

/** See `Runtime.createWorktree`. */
export async function makeWorktree(options: WorktreeOptions, sessions: () => LiveSessions): Promise<Worktree> {
  const { id = randomUUID(), ...rest } = parse(worktreeOptions, options, 'worktree options');
  const { services, closing, worktreeCalls } = sessions();
  const site = await worktreeCalls.inOrder(`make\n${id}`, () => createWorktree({ ...rest, id }, services, closing));
  return new Worktree({ id, site }, sessions);
}

/** See `Runtime.listWorktrees`. What it shows is not sealed. */
export async function listWorktrees({ services }: LiveSessions): Promise<WorktreeSummary[]> {
  const records = (await services.store.worktrees?.list({})) ?? [];
  return records.map(({ id, options }) => summaryOf(id, options.plain as object as Site));
}

function summaryOf(id: string, { cwd: sourceCwd, owner, place }: Site): WorktreeSummary {
  const { path, branch, base } = place.worktree;
  return defined({ id, path, cwd: place.cwd, sourceCwd, branch, base, owner });
}

/** A git worktree that Reins made. It stays until it is removed here, or with git. */
export class Worktree implements WorktreeSummary {
  declare readonly id: string;
  declare readonly path: string;
  declare readonly cwd: string;
  declare readonly sourceCwd: string;
  declare readonly branch: string;
  declare readonly base: string;
  declare readonly owner?: string;
  readonly #site: Site;
  readonly #sessions: () => LiveSessions;

  /** `sessions` throws once the runtime is closed. */
  constructor({ id, site }: { id: string; site: Site }, sessions: () => LiveSessions) {
    Object.assign(this, summaryOf(id, site));
    this.#site = site;
    this.#sessions = sessions;
  }

  /**
   * Gives a patch for `git apply`, from `base` to the files as they are now. It has commits, changes and new files,
   * also those of a repository inside, but no ignored files. A submodule shows only as its commit, and a file in LFS or
   * git-crypt as git stores it. Text that is not UTF-8 comes as a binary hunk. A file is only named if a rule of any
   * session that has worked here denies reading it.
   */
  async diff(): Promise<string> {
    return visit(this.#site.executor, this.#sessions().services, (machine) => diffWorktree(machine, this.#site));
  }

  /**
   * Runs a command of yours in `cwd`, on the worktree's executor, and ends all that it leaves running. No permission
   * mode applies. An exit code other than 0 is a result, and no error.
   *
   * @example
   * ```ts
   * const worktree = await runtime.worktree('issue-42');
   * const { exitCode, output } = await worktree.exec('npm test');
   * ```
   */
  async exec(line: Command, options: ExecOptions = {}): Promise<ExecResult> {
    const [words, given] = [parse(command, line, 'command'), parse(execOptions, options, 'options')];
    const sessions = this.#sessions();
    const { services, closing } = sessions;
    return sessions.worktreeCalls.join(`exec\n${this.path}\n${given.id ?? randomUUID()}`, (earlier) =>
      exec(this.#site, words, given, { services, closing, earlier }),
    );
  }

  /**
   * Commits every change, and every new file that is not ignored, to the worktree's branch. It leaves out a new file that
   * a rule of any session that has worked here denies reading. It runs no hook, and makes no empty commit. It fails with
   * `workspace` if the worktree has left its branch, a merge is unfinished, or a submodule has uncommitted changes.
   */
  async commit(message: string, options: CommitOptions = {}): Promise<CommitResult> {
    const [text, given] = [parse(commitMessage, message, 'commit message'), parse(commitOptions, options, 'options')];
    const { services, worktreeCalls } = this.#sessions();
    return worktreeCalls.inOrder(`change\n${this.path}`, () =>
      visit(this.#site.executor, services, (machine) => commit(machine, this.#site, text, given)),
    );
  }

  /**
   * Removes the worktree, and its branch if Reins made that. It fails with `session_owned` while a session is open in it,
   * and, unless `force` is set, with `unsaved_work` if that would lose changes or commits.
   */
  async remove(options: { force?: boolean | undefined } = {}): Promise<void> {
    const { force } = parse(removeOptions, options, 'options');
    const { executor, place } = this.#site;
    const sessions = this.#sessions();
    const { services } = sessions;
    await sessions.worktreeCalls.inOrder(`change\n${this.path}`, async () => {
      const all = await listSessions(services.store, sessions.all(), {});
      const open = all.find(({ live, cwd }) => live && isWithin(this.path, cwd));
      if (open) throw sessionOwned(open.id, open.heldBy);
      await visit(executor, services, (machine) => removeWorktree(machine, place.worktree, force));
      // The id may by now be another worktree's.
      const stored = await storedSite(this.id, services);
      if (stored?.place.worktree.path === this.path) await services.store.worktrees?.remove(this.id);
    });
  }
}
