// The console on the real Claude Code, which fixes a failing test in a throwaway folder. Its model is scripted.
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { agent, createRuntime, ReinsError } from 'agent-reins';
import { startWorkflow } from 'agent-reins/actors';
import { consoleLink, withConsole } from 'agent-reins/console';
import { createHandler, listen, watchMachines } from 'agent-reins/http';
import { offlineOptions, startScriptedModel } from 'agent-reins/testing';
import open from 'open';
import { consoleScript, PROMPTS } from './console-script.js';
import { releaseMachine } from './console-workflow.js';
import { createProject } from './project.js';

const TASK = 'median.test.js fails. Fix median.js.';
const BUDGET = { id: 'demo', usd: 5 };
// Only a plan has a usage limit, so one session has a made-up token for that.
const PLAN = { oauthToken: 'sk-ant-oat01-made-up' };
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
const runtime = await createRuntime({
  agents: { demo: agent(kind, offline) },
  stateDir: join(root, 'state'),
  inspect: machines.inspect,
});
// Only the scripted agent is on offer, so nothing in the page can reach an account.
const limits = { roots: [cwd], agents: ['demo'], maxPermissions: 'allow-all' };
const handler = withConsole(createHandler(runtime, { token: randomUUID(), ...limits, machines }));

// Other users can read a browser's command line, so it gets an address that leads to the token only once.
const launches = new Set();
const server = await listen({
  fetch: async (request) => (launches.delete(request.url) ? Response.redirect(link) : handler.fetch(request)),
});
const link = consoleLink(server.url, handler.token);

try {
  await Promise.all([
    begin('Fix the median', TASK, { checkpoints: true, budget: BUDGET }),
    begin('Audit, on a small budget', PROMPTS.audit, { budget: { id: 'audits', usd: 0.25, onExceeded: 'ask' } }),
    begin('Tidy up, once the limit lifts', PROMPTS.overnight, { onUsageLimit: 'wait', auth: PLAN }),
    startWorkflow(runtime, releaseMachine(runtime, { cwd, budget: BUDGET }), { id: 'release-1.0' }),
  ]);
  console.log('The real Claude Code is fixing a failing test in a throwaway folder, and will ask for your approval.');
  console.log('Beside it, a workflow has a question, an audit overspends, and a session waits for a usage limit.');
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

async function begin(title, prompt, options) {
  const session = await runtime.startSession({ agent: 'demo', cwd, metadata: { title }, ...options });
  await session.send(prompt);
}
