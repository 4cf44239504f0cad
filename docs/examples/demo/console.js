// The console on the real Claude Code, which fixes a failing test in a throwaway folder. Its model is scripted.
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { agent, createRuntime, ReinsError } from 'agent-reins';
import { consoleLink, withConsole } from 'agent-reins/console';
import { createHandler, listen, watchMachines } from 'agent-reins/http';
import { offlineOptions, startScriptedModel } from 'agent-reins/testing';
import open from 'open';
import { consoleScript } from './console-script.js';
import { createProject } from './project.js';

const TASK = 'median.test.js fails. Fix median.js.';
const { executable } = parseArgs({ options: { executable: { type: 'string' } } }).values;

const stopped = new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
});
const root = realpathSync(mkdtempSync(join(tmpdir(), 'reins-demo-')));
const [cwd, home] = ['project', 'home'].map((name) => join(root, name));
for (const folder of [cwd, home]) mkdirSync(folder);
createProject(cwd);

const model = await startScriptedModel(consoleScript(cwd));
const { agent: kind, ...offline } = offlineOptions('claude', { model, home, executable });
const machines = watchMachines();
const runtime = await createRuntime({ agents: { demo: agent(kind, offline) }, inspect: machines.inspect });
// Only the scripted agent is on offer, so nothing in the page can reach an account.
const handler = withConsole(createHandler(runtime, { token: randomUUID(), roots: [cwd], agents: ['demo'], machines }));

// Other users can read a browser's command line, so it gets an address that leads to the token only once.
const launches = new Set();
const server = await listen({
  fetch: async (request) => (launches.delete(request.url) ? Response.redirect(link) : handler.fetch(request)),
});
const link = consoleLink(server.url, handler.token);

try {
  const session = await runtime.startSession({ agent: 'demo', cwd, metadata: { title: 'Fix the median' } });
  await session.send(TASK);
  console.log('The real Claude Code is fixing a failing test in a throwaway folder, and will ask for your approval.');
  console.log('The model is scripted and local: no account, no network, no cost.');
  console.log(`\nConsole: ${link}\n\nPress Ctrl-C to stop.`);
  if (process.stdout.isTTY) {
    const launch = `${server.url}/${randomUUID()}`;
    launches.add(launch);
    (await open(launch)).on('error', () => {});
  }
  await stopped;
} catch (error) {
  if (!(error instanceof ReinsError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await runtime.close();
  await Promise.all([server.close(), model.close()]);
  rmSync(root, { recursive: true, force: true });
}
