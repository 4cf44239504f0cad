import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { checkout, readJson } from '../../setup/checkout.js';
import { offlineHost } from '../../setup/offline-host.js';
import { scripted } from '../../support/scripted.js';

export const manifest = readJson(checkout, 'package.json');

/** The built `reins` command, with the real Claude Code on a scripted model. */
export async function reinsHost(setup) {
  const host = await offlineHost(setup);
  const reins = (args, options) =>
    host.launch([process.execPath, join(checkout, manifest.bin.reins), ...args], options);
  const store = join(host.home, '.local/state/reins/sessions.db');
  return {
    ...host,
    store,
    reins,
    /** Starts `reins run claude --auth inherit` with more arguments. */
    run: (args = ['Go'], options = {}) => reins(['run', 'claude', '--auth', 'inherit', ...args], options),
    /** What a command writes under `--json`. */
    json: async (...args) => JSON.parse((await reins([...args, '--json']).done).stdout),
    /** Another owner of sessions in the same store: this process, with a scripted agent. */
    neighbour(script) {
      mkdirSync(dirname(store), { recursive: true });
      return scripted(script, { store, cwd: host.cwd, clock: undefined });
    },
    /** The types of all the events in a store. */
    async stored(path = store) {
      const runtime = await createRuntime({ store: path });
      const types = [];
      for (const { id } of await runtime.listSessions()) {
        for await (const { type } of (await runtime.viewSession(id)).events()) types.push(type);
      }
      await runtime.close();
      return types;
    },
  };
}
