import type { InspectionEvent } from 'xstate';
import type { ProcessSupervisor } from '../../adapters/process/supervisor.js';
import type { Clock } from '../../machines/timeouts.js';
import type { JournalWriter } from '../../store/journal-writer.js';
import type { Sealer } from '../../store/sealer.js';
import type { Store } from '../../store/store.js';
import type { AgentDirectory } from '../agents/directory.js';
import type { Capacity } from '../capacity/capacity.js';
import type { Mailbox } from '../mailbox.js';
import type { Homes } from '../places/homes.js';
import type { LiveEvents } from '../reading/live-events.js';
import type { Registry } from '../registry.js';
import type { Serializer } from '../serializer.js';
import type { SessionTrace } from '../telemetry/session-trace.js';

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
  readonly mailbox: Mailbox;
  /** Keeps the calls on each session in order. */
  readonly calls: Serializer;
  /** Absent unless `telemetry` is set. */
  readonly Trace?: typeof SessionTrace;
  /** It never throws. */
  readonly inspect?: (event: InspectionEvent) => void;
}
