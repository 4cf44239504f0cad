import {
  type Clock,
  type Postponement,
  type ReinsError,
  recordDelay,
  type TurnInput,
} from '../../../machines/contract/index.js';
import type { Journal } from '../../../store/journal/journal.js';
import type { SessionBudgets, TurnBudgets, TurnBudgetsParts } from '../budgets/turn-budgets.js';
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
  /** Set if the agent began the work, and so may have spent before it was a turn. */
  budgets?: TurnBudgets;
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

/** What the budgets of all a session's work are made from. */
export function budgetPartsOf({
  budgets,
  sessionId,
  config,
  clock,
  journal,
}: TurnParts): Omit<TurnBudgetsParts, 'turnId' | 'input' | 'notice'> {
  const catchUpMs = recordDelay(config.settings.timeouts);
  const { options, adapter } = config;
  const reportsNoCost = adapter.reportsNoCost === true;
  return { ...budgets, sessionId, options, reportsNoCost, clock, catchUpMs, synced: () => journal.synced() };
}

/** What a session knows of its turn's end. */
export interface Circumstances {
  nativeId?: string;
  /** Why the session is ending, why its store fails, and why its agent could not be launched. */
  loss?: ReinsError;
  failure?: ReinsError;
  launchError?: ReinsError;
}
