import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ReinsError, type Runtime, type Worktree, type WorktreeSummary } from '../index.js';
import { absent, HttpError } from './errors.js';
import type { Grant } from './guards.js';
import type { Settings } from './options.js';
import { OwnNames } from './own-names.js';
import { name } from './schemas.js';
import type { ScopedSessions } from './scoped-sessions.js';
import { type NewWorktreeBody, type WorktreeBody, worktree as worktreeBody } from './worktree-schemas.js';

interface Parts {
  runtime: Runtime;
  settings: Settings;
  grant: Grant;
  sessions: ScopedSessions;
}

/**
 * The worktrees as one caller sees them. Those of other owners and those made from outside the roots look absent. What is
 * copied and what runs is the operator's choice, and never a client's.
 */
export class ScopedWorktrees {
  readonly #parts: Parts;
  readonly #names: OwnNames;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#names = new OwnNames(parts.grant);
  }

  async list(): Promise<WorktreeBody[]> {
    this.#policy();
    return (await this.#parts.runtime.listWorktrees()).filter((one) => this.#sees(one)).map((one) => this.bodyOf(one));
  }

  async create({ id, cwd = '.', branch, base }: NewWorktreeBody): Promise<WorktreeBody> {
    const { runtime, settings, grant } = this.#parts;
    const { commands: _, branches, ...options } = this.#policy();
    if (branch !== undefined && !branches.some((prefix) => branch.startsWith(prefix))) {
      const allowed = branches.length > 0 ? `, or choose one that begins with: ${branches.join(', ')}` : '';
      throw new HttpError('forbidden', `This server does not let you name that branch. Leave it out${allowed}.`);
    }
    const folder = await settings.roots.admit(cwd);
    this.#checkRepository(folder);
    const key = id === undefined ? id : this.#names.keyOf(id);
    return this.bodyOf(
      await runtime.createWorktree({ ...options, id: key, cwd: folder, branch, base, owner: grant.owner }),
    );
  }

  /** A worktree to read or remove, by its own id or its session's. Fails with `not_found`. */
  async get(id: string): Promise<Worktree> {
    this.#policy();
    for (const key of new Set([this.#names.keyOf(id), id])) {
      const found = name.safeParse(key).success
        ? await this.#parts.runtime.worktree(key).catch(unlessAbsent)
        : undefined;
      if (!found || !this.#sees(found)) continue;
      this.#checkRepository(found.sourceCwd);
      return found;
    }
    throw absent('worktree', id);
  }

  /** A worktree to work in. That of a session has its executor and its variables, so the session must be drivable. */
  async getToDrive(id: string): Promise<Worktree> {
    const { runtime, sessions } = this.#parts;
    const found = await this.get(id);
    const isByOwnId = (await runtime.listWorktrees()).some(
      (one) => [id, this.#names.keyOf(id)].includes(one.id) && this.#sees(one),
    );
    if (!isByOwnId) await sessions.checkDrivable(id);
    return found;
  }

  /** Refuses a command that is not, letter for letter, one of the operator's. */
  checkCommand(command: string): void {
    const { commands } = this.#policy();
    if (commands.includes(command)) return;
    const allowed = commands.map((one) => JSON.stringify(one)).join(', ');
    throw new HttpError('forbidden', allowed ? `This server runs only: ${allowed}.` : 'This server runs no commands.');
  }

  bodyOf(summary: WorktreeSummary): WorktreeBody {
    return worktreeBody.parse({ ...summary, id: this.#names.nameOf(summary.id) });
  }

  #policy(): NonNullable<Settings['worktrees']> {
    const { worktrees } = this.#parts.settings;
    if (worktrees) return worktrees;
    throw new HttpError('forbidden', 'This server offers no worktrees. Ask its operator to turn them on.');
  }

  #sees({ owner, sourceCwd }: WorktreeSummary): boolean {
    const { grant, settings } = this.#parts;
    return (grant.owner === undefined || owner === grant.owner) && settings.roots.contain(sourceCwd);
  }

  /** A worktree has the whole of its repository, so the top of that must be under a root too. */
  #checkRepository(folder: string): void {
    for (let above = folder; ; above = dirname(above)) {
      if (existsSync(join(above, '.git'))) {
        if (this.#parts.settings.roots.contain(above)) return;
        throw new HttpError('forbidden', `The repository that holds ${folder} is not under this server's roots.`);
      }
      if (above === dirname(above)) return;
    }
  }
}

function unlessAbsent(error: unknown): undefined {
  if (error instanceof ReinsError && error.code === 'not_found') return undefined;
  throw error;
}
