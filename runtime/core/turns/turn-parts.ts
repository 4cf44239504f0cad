import type { Clock, Postponement, ReinsError, TurnInput } from '../../../machines/contract/index.js';
import type { Journal } from '../../../store/journal/journal.js';
import type { SessionBudgets } from '../budgets/turn-budgets.js';
import type { Schema } from '../schema/compile-schema.js';
import type { Permissions } from '../session/permissions.js';
import type { Secrets } from '../session/secrets.js';
import type { TurnLimitParts } from '../usage-limits/turn-limit.js';
import type { TurnCache } from './turn-cache.js';

/** A turn that has been accepted. */
export interface AcceptedTurn {
  id: string;
  /** The seq of its `turn.queued` event. */
  seq: number;
  input: TurnInput;
  /** Whether its id is the caller's. */
  named: boolean;
  schema?: Schema;
  /** Set if an earlier owner left it waiting for a usage limit. */
  postponed?: Postponement;
}

/** What a turn needs of its session. */
export interface TurnParts extends TurnLimitParts {
  sessionId: string;
  clock: Required<Clock>;
  journal: Pick<Journal, 'append' | 'revise' | 'retract' | 'synced' | 'patch'>;
  cache: TurnCache;
  secrets: Secrets;
  permissions: Permissions;
  budgets: SessionBudgets;
}

/** What a session knows of its turn's end. */
export interface Circumstances {
  nativeId?: string;
  /** Why the session is ending, why its store fails, and why its agent could not be launched. */
  loss?: ReinsError;
  failure?: ReinsError;
  launchError?: ReinsError;
}
