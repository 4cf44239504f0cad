import type { ProcessSupervisor } from '../../../adapters/process/supervisor.js';
import type { Clock } from '../../../machines/contract/index.js';
import type { JournalWriter } from '../../../store/journal/journal-writer.js';
import type { Sealer } from '../../../store/sealing/sealer.js';
import type { Store } from '../../../store/store.js';
import type { Serializer } from '../async/serializer.js';
import type { SharedBudgets } from '../budgets/shared-budgets.js';
import type { Capacity } from '../capacity/capacity.js';
import type { LiveEvents } from '../events/live-events.js';
import type { SessionWatch } from '../events/session-watch.js';
import type { Inspection } from '../inspection/inspection.js';
import type { Asks } from '../requests/asks.js';
import type { AgentDirectory } from '../stored-agents/directory.js';
import type { Registry } from '../stored-agents/registry.js';
import type { SessionTrace } from '../telemetry/session-trace.js';
import type { ReachedLimit } from '../usage-limits/reached-limit.js';
import type { Homes } from '../workspaces/homes.js';
import type { FinishedRuns } from './finished-runs.js';
import type { OwnerCalls } from './owner-calls.js';

/** What all the sessions of one runtime share. */
export interface Services {
  readonly store: Store;
  readonly writer: JournalWriter;
  readonly supervisor: ProcessSupervisor;
  readonly registry: Registry;
  readonly directory: AgentDirectory;
  readonly sealer: Sealer;
  readonly homes: Homes;
  readonly capacity: Capacity;
  readonly clock: Required<Clock>;
  readonly liveEvents: LiveEvents;
  readonly sessionWatch: SessionWatch;
  readonly ownerCalls: OwnerCalls;
  readonly asks: Asks;
  /** The usage limits that turns wait for, by login. */
  readonly reachedLimits: Map<string, ReachedLimit>;
  readonly budgets: SharedBudgets;
  /** Keeps the calls on each session in order. */
  readonly calls: Serializer;
  /** Absent unless the store is in memory, and pruned by default. */
  readonly finishedRuns?: FinishedRuns;
  /** Absent unless `telemetry` is set. */
  readonly Trace?: typeof SessionTrace;
  /** It never throws. */
  readonly inspection?: Inspection;
}
