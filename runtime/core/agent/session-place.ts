import type { Journal } from '../../../store/journal/journal.js';
import type { Claim, StoredOptions } from '../../../store/store.js';
import type { SessionConfig } from '../options/session-config.js';
import type { Placement } from '../options/stored-options.js';
import { isRemote } from '../options/workspace-options.js';
import type { Services } from '../session/services.js';
import { noteHome } from '../workspaces/noted-homes.js';
import { markOfStart, needsUndoing, ownHome, rollBackWorkspace } from '../workspaces/roll-back.js';
import { sessionWorktree } from '../worktrees/session-worktree.js';
import type { WorktreeDriver } from '../worktrees/worktree-driver.js';

/** What a place needs of its session. */
interface PlaceParts {
  claim: Claim;
  services: Services;
  journal: Pick<Journal, 'append' | 'patch' | 'synced'>;
  config(): SessionConfig;
  /** Takes the place into the session's options. */
  adopt(place: Placement): void;
  packOptions(): Promise<StoredOptions>;
}

/** The worktree and the home that a session's start makes, until that start has succeeded or been rolled back. */
export class SessionPlace {
  readonly #parts: PlaceParts;
  /** Until the agent is open, its connection has another machine undo the worktree if the host dies. */
  #worktree?: { driver: WorktreeDriver; settled: Promise<unknown> };
  /** Whether it was made for this session, and not found or inherited. */
  #isMade = false;

  constructor(parts: PlaceParts) {
    this.#parts = parts;
  }

  /** Makes the worktree of a new session, or leaves nothing of it. */
  makeWorktree(signal: AbortSignal): Promise<unknown> {
    const { services, journal, config } = this.#parts;
    const parts = { services, journal, keep: (place: Placement) => this.keep(place), undo: () => this.#undo() };
    const driver = sessionWorktree(config(), parts);
    const making = driver.make(signal);
    this.#worktree = { driver, settled: making.catch(() => {}) };
    return making;
  }

  /** What is about to be made is stored first, so that recovery can undo it if the host dies. */
  async keep(planned: Placement): Promise<void> {
    const { services, claim, journal, config, adopt, packOptions } = this.#parts;
    const madeBy = isRemote(config().options.executor) ? undefined : markOfStart(services.store, claim.token);
    this.#isMade = true;
    adopt({ ...planned, madeBy });
    if (!madeBy || !needsUndoing(config().options)) return;
    journal.patch({ options: await packOptions() });
    await journal.synced();
    const home = ownHome(config().options);
    if (home) await noteHome(home, services, claim.sessionId);
  }

  /** Closes the connection that made the worktree. */
  async disconnect(): Promise<void> {
    if (!this.#worktree) return;
    await this.#worktree.settled;
    await this.#worktree?.driver.close();
    this.#worktree = undefined;
  }

  /** Removes what was made for a start which has failed. */
  async rollBack(): Promise<void> {
    await this.#worktree?.settled;
    await this.#undo();
  }

  async #undo(): Promise<void> {
    if (!this.#isMade) return;
    this.#isMade = false;
    await rollBackWorkspace(this.#parts.config().options, this.#parts.services);
  }
}
