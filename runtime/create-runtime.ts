import { type InspectionEvent, toObserver } from 'xstate';
import { ProcessSupervisor } from '../adapters/process/supervisor.js';
import { JournalWriter } from '../store/journal-writer.js';
import { noStore } from '../store/no-store.js';
import { keySource, throwawayKey } from '../store/seal-key.js';
import { Sealer } from '../store/sealer.js';
import type { Store } from '../store/store.js';
import { builtInAdapters } from './built-in.js';
import { outcomeFirst, systemClock } from './clock.js';
import { LiveSessions } from './live-sessions.js';
import { parse, systemText } from './options/parse.js';
import { type Inspector, type RuntimeOptions, runtimeOptions } from './options/runtime-options.js';
import { Broadcast } from './reading/broadcast.js';
import { isolate } from './reading/isolated-observable.js';
import { Registry } from './registry.js';
import { Runtime } from './runtime.js';
import { compileTool } from './tools/tool.js';

/** Opens the store and makes a runtime. It starts no process until a session needs one. */
export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  const {
    store: choice = ':memory:',
    agents = {},
    adapters = [],
    tools = {},
    sealKey,
    ...rest
  } = parse(runtimeOptions, options, 'runtime options');
  const hostTools = await Promise.all(Object.entries(tools).map(([name, tool]) => compileTool(name, tool)));
  const registry = new Registry([...builtInAdapters, ...adapters], agents, hostTools);
  const clock = outcomeFirst(rest.clock ?? systemClock);
  const store = typeof choice === 'string' ? await openStore(choice) : choice || noStore;
  const services = {
    store,
    registry,
    clock,
    writer: new JournalWriter(store, clock),
    supervisor: new ProcessSupervisor(),
    broadcast: new Broadcast(),
    inspect: rest.inspect && isolated(rest.inspect),
  };
  const sealer = new Sealer(store.retention === 'disk' ? keySource(sealKey) : throwawayKey());
  return new Runtime(services, new LiveSessions(services, sealer), typeof choice === 'string');
}

/** Opens a SQLite file, or `':memory:'`, as a store that runtimes can share. Close it after them. */
export async function openStore(location: string): Promise<Store> {
  const path = parse(systemText.min(1), location, 'store path');
  // Loaded here so that a program without a store pays for neither Kysely nor SQLite.
  const { openSqliteStore } = await import('../store/sqlite/open-sqlite-store.js');
  return openSqliteStore(path);
}

/** XState calls an inspector in the middle of a transition, where a throw would stop the machine. */
function isolated(inspector: Inspector): (event: InspectionEvent) => void {
  const observer = toObserver(inspector);
  return (event) => isolate(() => observer.next?.(event));
}
