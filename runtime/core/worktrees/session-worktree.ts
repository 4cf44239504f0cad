import type { Journal } from '../../../store/journal/journal.js';
import { untilAborted } from '../async/on-abort.js';
import type { SessionConfig } from '../options/session-config.js';
import type { KeptOptions } from '../options/stored-options.js';
import type { OutputListener } from '../options/worktree-options.js';
import type { Services } from '../session/services.js';
import { chosenHome } from '../workspaces/chosen-home.js';
import { type KeepPlacement, makeWorkspace } from '../workspaces/make-workspace.js';
import { provision } from '../workspaces/provision.js';
import type { Site } from './site.js';
import { WorktreeDriver } from './worktree-driver.js';

/** What the making of a worktree needs of its session. */
interface SessionWorktreeParts {
  services: Services;
  journal: Pick<Journal, 'append'>;
  keep: KeepPlacement;
  undo(): Promise<void>;
}

/** How much of a setup's output a session keeps. */
const MAX_OUTPUT = { events: 2_000, characters: 1_000_000 };

/** Whether a session's start has to make a worktree. */
export function needsWorktree({ workspace, place }: KeptOptions): boolean {
  return workspace?.type === 'worktree' && workspace.id === undefined && !place;
}

/** The making of a new session's own worktree. */
export function sessionWorktree(
  { adapter, options }: SessionConfig,
  { services, journal, keep, undo }: SessionWorktreeParts,
): WorktreeDriver {
  const { executor, timeouts, seed } = options;
  return new WorktreeDriver(
    {
      executor,
      timeouts,
      async plan(machine, signal) {
        // A close does not wait for a store that is slow to record the place.
        const keepInTime: KeepPlacement = (place) => untilAborted(signal, () => keep(place));
        const place = await makeWorkspace(machine, options, services, await chosenHome(machine, options), keepInTime);
        return { ...options, place } as Site;
      },
      undo,
      furnishHome: async (files, home) => void (seed && (await provision(files, home, adapter.home ?? {}, seed))),
      onOutput: bounded((text) => journal.append(null, { type: 'setup.output', data: { text } })),
    },
    services,
  );
}

function bounded(listener: OutputListener): OutputListener {
  const left = { ...MAX_OUTPUT };
  return (text) => {
    if (left.events <= 0 || left.characters <= 0) return;
    const kept = text.slice(0, left.characters);
    left.characters -= kept.length;
    const isLast = --left.events === 0 || left.characters === 0;
    listener(isLast ? `${kept}\nThe rest of the setup's output is left out.\n` : kept);
  };
}
