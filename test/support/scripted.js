import { createRuntime } from 'agent-reins';
import { SimulatedClock, scriptedAgent } from 'agent-reins/testing';
import { onTestFinished } from 'vitest';
import { scratch, settle } from './puppet.js';
import { backend, storeAt } from './stores.js';

/** Waits for a database server too, so that time moves only once the runtime has reacted. */
class PatientClock extends SimulatedClock {
  async advance(ms) {
    const limit = this.monotonic() + ms;
    do await settle();
    while (this.tick(limit));
    await settle();
  }
}

/** A runtime with a scripted agent and a simulated clock. `launches` has the settings and host of each open. */
export async function scripted(script, { adapter = {}, cwd = scratch(), ...options } = {}) {
  const agent = scriptedAgent(script);
  const launches = [];
  const open = (settings, host) => {
    launches.push({ settings, host });
    return agent.open(settings, host);
  };
  const clock = backend.server ? new PatientClock() : new SimulatedClock();
  const runtime = await createRuntime({
    adapters: [{ ...agent, open, ...adapter }],
    clock,
    sealKey: 'a'.repeat(64),
    ...options,
    store: await storeAt(options.store),
  });
  onTestFinished(() => runtime.close());
  const defaults = { agent: 'scripted', cwd };
  return {
    ...{ agent, clock, runtime, cwd, launches },
    start: (more) => runtime.startSession({ ...defaults, ...more }),
    run: (prompt, more) => runtime.run(prompt, { ...defaults, ...more }),
    /** How many of the agents that were opened have not been closed. */
    awake: () => launches.filter(({ host }) => !host.signal.aborted).length,
  };
}

export const MAKE = { tool: 'shell', action: { type: 'command', command: 'make' } };

/** A step that waits, and the function that lets it go on. */
export function gate() {
  let open;
  const until = new Promise((resolve) => {
    open = resolve;
  });
  return { step: { until }, open };
}
