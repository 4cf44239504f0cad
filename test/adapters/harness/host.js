// A host on Node 24. It runs the cases that it is sent, or, given a plan as its argument, one session's turn.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createRuntime, harnessAdapter } from 'agent-reins';
import { SimulatedClock, startScriptedModel } from 'agent-reins/testing';
import { CASES } from './cases.js';
import { folderSandbox } from './folder-sandbox.js';
import * as sdk from './packages/index.js';
import { first } from './steps.js';

/** What a case works with. Whatever it opens is closed by `close`. */
function bench(url, root) {
  const runtimes = [];
  const clock = new SimulatedClock();
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const models = [
    { id: 'main', name: 'main', reasoning: true, input: ['text'], cost, contextWindow: 1e6, maxTokens: 8e3 },
  ];
  const providers = { scripted: { baseUrl: url, apiKey: 'made-up', api: 'anthropic-messages', models } };
  const agent = ({ pi, ...settings } = {}) =>
    new sdk.HarnessAgent({
      harness: sdk.createPi({ auth: {}, providers, ...pi }),
      model: 'scripted/main',
      sandbox: folderSandbox(root),
      sandboxConfig: { workDir: 'project' },
      permissionMode: 'allow-reads',
      ...settings,
    });
  async function open(settings, options) {
    const adapters = [harnessAdapter(agent(settings), { kind: 'boxed' })];
    runtimes.push(
      await createRuntime({ adapters, clock, store: join(root, 'store.db'), sealKey: 'made-up', ...options }),
    );
    return runtimes.at(-1);
  }
  const start = async (options, settings) => (await open(settings)).startSession({ agent: 'boxed', ...options });
  return { sdk, root, clock, agent, open, start, close: () => Promise.all(runtimes.map((one) => one.close())) };
}

async function runCase(name) {
  const model = await startScriptedModel();
  const own = bench(model.url, mkdtempSync(join(tmpdir(), 'case-')));
  try {
    await CASES[name]({ ...own, model });
  } finally {
    await own.close();
    await model.close();
  }
}

if (process.argv[2]) {
  const { url, root, id, prompt, unfinished, dies } = JSON.parse(process.argv[2]);
  const { open, close } = bench(url, root);
  const session = await (await open()).openSession(id);
  await (await session.send(prompt)).outcome();
  if (unfinished) await first(await session.send(unfinished), 'request.created');
  if (dies) process.kill(process.pid, 'SIGKILL');
  await close();
} else {
  process.on('message', (name) =>
    runCase(name).then(
      () => process.send({ name }),
      (error) => process.send({ name, failure: error.stack }),
    ),
  );
}
