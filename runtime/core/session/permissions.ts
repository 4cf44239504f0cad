import { createHash } from 'node:crypto';
import { type ApprovalAsk, PERMISSION_MODES, type PermissionMode } from '../../../machines/contract/index.js';
import type { Reach } from './reach.js';

/** What the permission mode makes of an action. */
export type Ruling = 'allow' | 'ask' | 'refuse';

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
  readonly #grants = new Set<string>();
  readonly #store: (grants: string[]) => void;

  /** `store` gets the grants as hashes, since a command may hold a secret. */
  constructor(store: (grants: string[]) => void) {
    this.#store = store;
  }

  /** A grant answers what the mode would ask. It never overrides a refusal. */
  rule(ask: ApprovalAsk, reach: Reach, mode: PermissionMode): Ruling {
    const byMode = RULINGS[mode][reach];
    const ruling = byMode === 'allow' && ask.askRule !== undefined ? askingIn(mode) : byMode;
    return ruling === 'ask' && this.#grants.has(keyOf(ask, reach)) ? 'allow' : ruling;
  }

  /** Allows the same command, URL or paths, or the same other tool, for the rest of the session. */
  grant(ask: ApprovalAsk, reach: Reach): void {
    this.#store([...this.#grants.add(keyOf(ask, reach))]);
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
