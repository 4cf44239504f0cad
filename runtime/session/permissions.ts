import { createHash } from 'node:crypto';
import { isAbsolute, join } from 'node:path';
import { isWithin } from '../../adapters/executors/mounts.js';
import { pathsWithin } from '../../adapters/workspace-paths.js';
import type { Files } from '../../machines/process.js';
import { type Action, type ApprovalAsk, PERMISSION_MODES, type PermissionMode } from '../../machines/requests.js';

/** What the permission mode makes of an action. */
export type Ruling = 'allow' | 'ask' | 'refuse';

/** What an action comes to, once its paths have been followed. */
export type Reach = 'read' | 'edit' | 'other';

const RULINGS: Record<PermissionMode, Record<Reach, Ruling>> = {
  'read-only': { read: 'allow', edit: 'refuse', other: 'refuse' },
  'allow-reads': { read: 'allow', edit: 'ask', other: 'ask' },
  'allow-edits': { read: 'allow', edit: 'allow', other: 'ask' },
  'allow-all': { read: 'allow', edit: 'allow', other: 'allow' },
};

/** The mode that allows less. */
export function narrower(a: PermissionMode, b: PermissionMode): PermissionMode {
  return PERMISSION_MODES.indexOf(a) < PERMISSION_MODES.indexOf(b) ? a : b;
}

/** The files of one launch. Each folder is a real path. */
export interface Territory {
  files: Pick<Files, 'realPath'>;
  workspace: string;
  /** The folders of granted skills, which may be read like the workspace. */
  readable: readonly string[];
  /** Reins' own files, which are never inside. */
  privatePaths: readonly string[];
}

/** The one permission policy, for every kind of agent, with a session's grants. */
export class Permissions {
  /** Absent while no agent runs. */
  territory?: Territory;
  readonly #protectedNames: readonly string[];
  readonly #grants = new Set<string>();

  constructor(settingsNames: readonly string[]) {
    this.#protectedNames = ['.git', ...settingsNames];
  }

  /** The grants as they are stored: hashes, since a command may hold a secret. */
  get grants(): string[] {
    return [...this.#grants];
  }

  /** It is known at once for an action that names no file, and never rejects. */
  reachOf({ type, paths = [] }: Action): Reach | Promise<Reach> {
    const { territory } = this;
    if ((type !== 'read' && type !== 'edit') || paths.length === 0 || !territory) return 'other';
    const inside = type === 'read' ? mayRead(territory, paths) : mayEdit(territory, paths, this.#protectedNames);
    return inside.then((isInside) => (isInside ? type : 'other'));
  }

  /** A grant answers what the mode would ask. It never overrides a refusal. */
  rule(ask: ApprovalAsk, reach: Reach, mode: PermissionMode): Ruling {
    const byMode = RULINGS[mode][reach];
    const ruling = byMode === 'allow' && ask.askRule !== undefined ? askingIn(mode) : byMode;
    return ruling === 'ask' && this.#grants.has(keyOf(ask, reach)) ? 'allow' : ruling;
  }

  /** Allows the same command, URL or paths, or the same other tool, for the rest of the session. */
  grant(ask: ApprovalAsk, reach: Reach): void {
    this.#grants.add(keyOf(ask, reach));
  }

  /** Takes back the grants of a stored session. */
  restore(grants: readonly string[]): void {
    for (const grant of grants) this.#grants.add(grant);
  }
}

/** Nobody is asked under `read-only`. */
function askingIn(mode: PermissionMode): Ruling {
  return mode === 'read-only' ? 'refuse' : 'ask';
}

/** As `pathsWithin`, with Reins' own files left out of the folder. A folder that lies among them, as a worktree may, is whole. */
async function publicPathsWithin(
  { files, privatePaths }: Territory,
  root: string,
  paths: readonly string[],
): Promise<string[][] | undefined> {
  const inside = await pathsWithin(files, root, paths);
  // macOS takes `AGENTS.DB` for `agents.db`.
  const holes = privatePaths.filter((path) => isWithin(root, path)).map((path) => path.toLowerCase());
  const isPrivate = (names: string[]): boolean =>
    holes.some((hole) => isWithin(hole, join(root, ...names).toLowerCase()));
  return inside?.some(isPrivate) ? undefined : inside;
}

/** A relative path is always the workspace's. */
async function mayRead(territory: Territory, paths: string[]): Promise<boolean> {
  const { workspace, readable } = territory;
  const isReadable = async (path: string): Promise<boolean> => {
    const roots = isAbsolute(path) ? [workspace, ...readable] : [workspace];
    return (await Promise.all(roots.map((root) => publicPathsWithin(territory, root, [path])))).some(Boolean);
  };
  return (await Promise.all(paths.map(isReadable))).every(Boolean);
}

/** A settings folder may be a link to a folder of another name, which is then protected too. */
async function mayEdit(territory: Territory, paths: string[], protectedNames: readonly string[]): Promise<boolean> {
  const [inside, ...targets] = await Promise.all(
    [paths, ...protectedNames.map((name) => [name])].map((some) =>
      publicPathsWithin(territory, territory.workspace, some),
    ),
  );
  const isProtected = (names: string[]): boolean => {
    // macOS takes `.GIT` for `.git`.
    const lower = names.map((name) => name.toLowerCase());
    return (
      protectedNames.some((name) => lower.includes(name.toLowerCase())) ||
      targets.some((target) => target?.[0]?.every((part, index) => part.toLowerCase() === lower[index]))
    );
  };
  return inside !== undefined && !inside.some(isProtected);
}

/** Includes the reach, so that a grant for a file inside does not follow it once it is a link to outside. */
function keyOf({ tool, input, action }: ApprovalAsk, reach: Reach): string {
  const { type, command, paths = [], url } = action;
  const named = command !== undefined || url !== undefined || paths.length > 0;
  // An action that names nothing would match too much, so its whole input has to match.
  const target = named ? [command, url, paths.toSorted()] : [tool, type === 'tool' ? null : input];
  return createHash('sha256')
    .update(JSON.stringify([type, reach, target]))
    .digest('base64url');
}
