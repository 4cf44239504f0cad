import { ProcessSupervisor } from '../../adapters/process/supervisor.js';
import { JournalWriter } from '../../store/journal/journal-writer.js';
import { noStore } from '../../store/no-store.js';
import { keySource, throwawayKey } from '../../store/sealing/seal-key.js';
import { Sealer } from '../../store/sealing/sealer.js';
import { outcomeFirst, systemClock } from '../core/async/clock.js';
import { Serializer } from '../core/async/serializer.js';
import { Prices } from '../core/budgets/prices.js';
import { SharedBudgets } from '../core/budgets/shared-budgets.js';
import { Capacity } from '../core/capacity/capacity.js';
import { LiveEvents } from '../core/events/live-events.js';
import { SessionWatch } from '../core/events/session-watch.js';
import { Inspection } from '../core/inspection/inspection.js';
import { parse } from '../core/options/parse.js';
import { type RuntimeOptions, runtimeOptions } from '../core/options/runtime-options.js';
import { Asks } from '../core/requests/asks.js';
import { FinishedRuns } from '../core/session/finished-runs.js';
import { OwnerCalls } from '../core/session/owner-calls.js';
import { MEMORY_RETENTION, prunerOf } from '../core/session/retention.js';
import { AgentDirectory } from '../core/stored-agents/directory.js';
import { Registry } from '../core/stored-agents/registry.js';
import { compileTool } from '../core/tools/tool.js';
import { Homes } from '../core/workspaces/homes.js';
import { builtInAdapters } from './built-in.js';
import { openStore } from './open-store.js';
import { Runtime } from './runtime.js';

/**
 * Opens the store and makes a runtime. It starts no process until a session needs one.
 *
 * @example
 * ```ts
 * import { claude, createRuntime } from 'agent-reins';
 *
 * const runtime = await createRuntime({
 *   store: 'agents.db',
 *   agents: { coder: claude({ permissions: 'allow-edits' }) },
 * });
 * try {
 *   const { text } = await runtime.run('Fix the failing test', { agent: 'coder' });
 *   console.log(text);
 * } finally {
 *   await runtime.close();
 * }
 * ```
 */
export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  const {
    store: choice = ':memory:',
    agents = {},
    adapters = [],
    tools = {},
    limits = {},
    sealKey,
    ...rest
  } = parse(runtimeOptions, options, 'runtime options');
  const hostTools = await Promise.all(Object.entries(tools).map(([name, tool]) => compileTool(name, tool)));
  const registry = new Registry([...builtInAdapters, ...adapters], agents, hostTools);
  // It is an option because OpenTelemetry's API cannot tell, without being loaded, whether an SDK is registered.
  const telemetry = rest.telemetry ? await import('../core/telemetry/session-trace.js') : undefined;
  const clock = outcomeFirst(rest.clock ?? systemClock);
  const store = typeof choice === 'string' ? await openStore(choice) : choice || noStore;
  const sealer = new Sealer(
    store.retention === 'disk' ? keySource(sealKey, store.lease !== undefined) : throwawayKey(),
  );
  const supervisor = new ProcessSupervisor();
  const directory = new AgentDirectory(registry, store, sealer);
  await directory.checkNames(Object.keys(limits.agents ?? {})).catch(async (error: unknown) => {
    if (typeof choice === 'string') await store.close();
    throw error;
  });
  const homes = new Homes(rest.stateDir, store, supervisor);
  const prunesUnasked = store.retention === 'memory' && !rest.retention;
  const services = {
    store,
    registry,
    directory,
    sealer,
    homes,
    clock,
    capacity: new Capacity(limits),
    // A commit comes before each prompt, and after each command, which may have made a repository.
    writer: new JournalWriter(store, clock, () => homes.keepOutOfGit()),
    supervisor,
    liveEvents: new LiveEvents(),
    ownerCalls: new OwnerCalls(store),
    sessionWatch: new SessionWatch(store),
    asks: new Asks(store, clock, () => supervisor.traces),
    reachedLimits: new Map(),
    budgets: new SharedBudgets(store.budgets, new Prices(rest.prices ?? {}, clock)),
    calls: new Serializer(),
    finishedRuns: prunesUnasked ? new FinishedRuns() : undefined,
    Trace: telemetry?.SessionTrace,
    inspection: rest.inspect && new Inspection(rest.inspect),
  };
  const pruner = prunerOf(services, prunesUnasked ? MEMORY_RETENTION : rest.retention);
  pruner.request();
  return new Runtime({ services, pruner, ownsStore: typeof choice === 'string' });
}
