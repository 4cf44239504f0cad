import { createHash } from 'node:crypto';
import { isAbsolute } from 'node:path';
import { pathsWithin } from '../../adapters/workspace-paths.js';
import { type Action, type ApprovalAsk, PERMISSION_MODES, type PermissionMode } from '../../machines/requests.js';

/** What the permission mode makes of an action. */
export type Ruling = 'allow' | 'ask' | 'refuse';

type Reach = 'read' | 'edit' | 'other';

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

/** The one permission policy, for every kind of agent, with a session's grants. */
export class Permissions {
  readonly #workspace: string;
  readonly #protectedNames: readonly string[];
  readonly #readable: string[];
  readonly #grants = new Set<string>();

  constructor(workspace: string, settingsNames: readonly string[]) {
    this.#workspace = workspace;
    this.#readable = [workspace];
    this.#protectedNames = ['.git', ...settingsNames];
  }

  /** The grants as they are stored: hashes, since a command may hold a secret. */
  get grants(): string[] {
    return [...this.#grants];
  }

  /** Lets the files of granted skills be read like the workspace's. Each folder is a real path. */
  allowReading(folders: readonly string[]): void {
    this.#readable.splice(1, Number.POSITIVE_INFINITY, ...folders);
  }

  /** A grant answers what the mode would ask. It never overrides a refusal. */
  rule(ask: ApprovalAsk, mode: PermissionMode): Ruling {
    const ruling = RULINGS[mode][this.#reachOf(ask.action)];
    return ruling === 'ask' && this.#grants.has(this.#keyOf(ask)) ? 'allow' : ruling;
  }

  /** Allows the same command, URL or paths, or the same other tool, for the rest of the session. */
  grant(ask: ApprovalAsk): void {
    this.#grants.add(this.#keyOf(ask));
  }

  /** Takes back the grants of a stored session. */
  restore(grants: readonly string[]): void {
    for (const grant of grants) this.#grants.add(grant);
  }

  #reachOf({ type, paths = [] }: Action): Reach {
    if ((type !== 'read' && type !== 'edit') || paths.length === 0) return 'other';
    if (type === 'read') return paths.every((path) => this.#isReadable(path)) ? type : 'other';
    const inside = pathsWithin(this.#workspace, paths);
    return !inside || inside.some((names) => this.#isProtected(names)) ? 'other' : type;
  }

  /** A relative path is always the workspace's. */
  #isReadable(path: string): boolean {
    return (isAbsolute(path) ? this.#readable : [this.#workspace]).some((root) => pathsWithin(root, [path]));
  }

  /** A settings folder may be a link to a folder of another name, which is then protected too. */
  #isProtected(names: string[]): boolean {
    // macOS takes `.GIT` for `.git`.
    const lower = names.map((name) => name.toLowerCase());
    return this.#protectedNames.some((name) => {
      const target = pathsWithin(this.#workspace, [name])?.[0];
      return lower.includes(name.toLowerCase()) || target?.every((part, index) => part.toLowerCase() === lower[index]);
    });
  }

  /** Includes the reach, so that a grant for a file inside does not follow it once it is a link to outside. */
  #keyOf({ tool, input, action }: ApprovalAsk): string {
    const { type, command, paths = [], url } = action;
    const named = command !== undefined || url !== undefined || paths.length > 0;
    // An action that names nothing would match too much, so its whole input has to match.
    const target = named ? [command, url, paths.toSorted()] : [tool, type === 'tool' ? null : input];
    return createHash('sha256')
      .update(JSON.stringify([type, this.#reachOf(action), target]))
      .digest('base64url');
  }
}
