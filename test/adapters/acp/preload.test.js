import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { call, realAgent, runTurn } from '../../support/real-agent.js';

vi.setConfig({ testTimeout: 60_000 });

async function serve(listener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test("dollars on Gemini's auto are counted at the price of each model that it picks, its router's too", async () => {
  const usage = { inputTokens: 10, outputTokens: 100_000 };
  let steps = 0;
  const agent = await realAgent('acp:gemini', { script: () => ({ ...call(`missing_${++steps}`, {}), usage }) });
  // The scripted model answers the router for free.
  const url = await serve(async (request, response) => {
    const reply = await fetch(agent.model.url + request.url, { method: 'POST', body: await text(request) });
    response.end((await reply.text()).replace('"promptTokenCount":0', '"promptTokenCount":7'));
  });
  const session = await agent.start({ model: 'auto', env: { GOOGLE_GEMINI_BASE_URL: url } });
  const { error } = await runTurn(session, 'Go', { budget: { usd: 1 } });
  const totals = await agent.runtime.usage({ by: ['model'] });
  const [picked, router] = totals.toSorted((a, b) => b.costUsd - a.costUsd);
  expect([error.code, picked.model, router.inputTokens]).toEqual(['budget_exceeded', agent.model.requests[0].model, 7]);
  expect(steps).toBe(Math.ceil(1 / (picked.costUsd / steps)));
});

test('an adapter that does not load the module warns under a budget, and starts no sub-agent', async () => {
  const delegation = call('Agent', { description: 'Task', prompt: 'Look', subagent_type: 'general-purpose' });
  const agent = await realAgent('acp:claude-code', { script: [delegation, 'Done.'] });
  const wrapper = `#!/bin/sh\nunset NODE_OPTIONS\nexec '${agent.options().executable}' "$@"\n`;
  const session = await agent.start({ executable: agent.write('wrapper', wrapper, 0o755) });
  const turn = await runTurn(session, 'Go', { budget: { tokens: 1e6 } });
  expect([turn.text, turn.all('warning').map(({ code }) => code)]).toEqual([
    'Done.',
    ['budget_not_held', 'approval_refused'],
  ]);
});

// Gemini CLI takes this way on a Google login, which cannot start without Google.
test('a request by node:http is sent whole once it is permitted, and not at all if it is not', async () => {
  const bodies = [];
  const url = await serve(async (request, response) => response.end(String(bodies.push(await text(request)))));
  const program = `
    import { once } from 'node:events';
    import { request } from 'node:http';
    import { holdRequests } from '${new URL('../../../dist/adapters/acp/preload/model-calls.js', import.meta.url)}';
    let permit;
    holdRequests(/:generate/, () => new Promise((resolve, reject) => (permit = { resolve, reject })));
    const post = (path, body) => {
      const made = request('${url}' + path, { method: 'POST', agent: false });
      made.write(body);
      return once(made.end('.'), 'response').then(([response]) => response.resume().statusCode, ({ message }) => message);
    };
    const held = post('/m:generate', 'held');
    await post('/other', 'other');
    permit.resolve();
    await held;
    const refused = post('/m:generate', 'refused');
    permit.reject(new Error('Stopped'));
    console.log(await refused);`;
  const { stdout } = await execa(process.execPath, ['--input-type=module', '--eval', program], { extendEnv: false });
  expect([stdout, bodies]).toEqual(['Stopped', ['other.', 'held.']]);
});
