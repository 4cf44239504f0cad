// Runs the scenario that its argument names, in its working folder, and prints the result as JSON.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { builtInAdapters, createRuntime } from 'agent-reins';
import { scriptedAgent } from 'agent-reins/testing';
import { standInAdapter } from '../adapters/process/fixtures/stand-in-adapter.js';
import { shellAgent } from '../executors/shell-agent.js';

const SCENARIOS = {
  /** Prints each "name pid" of an agent's, and closes when its input ends. */
  async family(spec) {
    const open = (host) => host.spawn({ ...spec, env: { PATH: process.env.PATH }, onLine: console.log });
    const runtime = await createRuntime({ adapters: [standInAdapter(open)] });
    await runtime.startSession({ agent: 'stand-in', timeouts: { close: 1_000 } });
    await process.stdin.toArray();
    await runtime.close();
  },

  async sleep() {
    const runtime = await createRuntime({ adapters: [shellAgent], limits: { idleMs: 1_000 } });
    const sessions = [];
    for (const command of [`setsid '${process.execPath}' -e 'setTimeout(() => {}, 6e5)' > /dev/null 2>&1 &`, 'true']) {
      sessions.push(await runtime.startSession({ agent: 'shell' }));
      await (await sessions.at(-1).send(command)).text();
    }
    for await (const { type } of sessions[1].events()) if (type === 'session.asleep') break;
    const states = sessions.map(({ status }) => status.state === 'asleep');
    await runtime.close();
    return states;
  },

  /** Says of each action whether it would run unasked. */
  async paths({ actions, runtime: ofRuntime, session }) {
    const turns = actions.map((action) => [{ tool: 'files', action }, 'Done']);
    const runtime = await createRuntime({ ...ofRuntime, adapters: [scriptedAgent(turns)] });
    const results = [];
    for (const _ of actions)
      results.push((await runtime.run('Go', { agent: 'scripted', ...session })).denied.length === 0);
    await runtime.close();
    return results;
  },

  async login({ copyLogin }) {
    const { home } = builtInAdapters.find(({ kind }) => kind === 'claude');
    let lent;
    const open = (settings, host) => {
      lent = JSON.parse(readFileSync(join(settings.home, '.claude/.credentials.json'), 'utf8'));
      return shellAgent.open(settings, host);
    };
    const runtime = await createRuntime({ adapters: [{ ...shellAgent, home, open }] });
    const failure = await runtime.startSession({ agent: 'shell', copyLogin }).catch((error) => error);
    await runtime.close();
    return lent ?? failure.code;
  },
};

const [name, given] = process.argv.slice(2);
console.log(JSON.stringify(await SCENARIOS[name](JSON.parse(given))));
