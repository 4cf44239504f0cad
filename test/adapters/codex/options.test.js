import { createRuntime, tool } from 'agent-reins';
import { startScriptedModel } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';
import { runTurn } from '../../support/real-agent.js';
import { approve, FORMS, realCodex, tools } from './support.js';

const invalid = (words) => ({ code: 'invalid_options', message: expect.stringContaining(words) });

test('web search needs allow-all, also for one turn, and context reaches the model by its kind', async () => {
  const { start, use, model } = await realCodex();
  const providerOptions = { webSearch: 'live' };
  for (const permissions of ['read-only', 'allow-edits'])
    await expect(start({ permissions, providerOptions })).rejects.toMatchObject(invalid('webSearch'));
  const session = await start({ permissions: 'allow-all', providerOptions });
  await expect(session.send('Go', { permissions: 'allow-reads' })).rejects.toMatchObject(invalid('webSearch'));

  const additionalContext = { page: { value: 'Damsons.' }, app: { value: 'Rowans.', kind: 'application' } };
  const search = { name: 'exec', input: `await tools.web__run({ search_query: [{ q: 'plums' }] })` };
  const { all } = await use(session, search, { providerOptions: { additionalContext } });
  expect(all('tool.started')).toMatchObject([{ name: 'web_search', action: { type: 'network' } }]);
  expect(all('tool.completed')).toMatchObject([{ output: 'plums' }]);
  const { system, body } = model.requests[0];
  expect([system.includes('Rowans.'), system.includes('Damsons.')]).toEqual([true, false]);
  expect(body.input).toContainEqual(expect.objectContaining({ name: 'page', output: 'Damsons.' }));
});

test("raw config needs 'inherit', can name a provider, and changes nothing that makes a mode hold", async () => {
  const { start, model } = await realCodex();
  const starting = (config, more) => start({ auth: 'inherit', providerOptions: { config }, ...more });
  await expect(start({ providerOptions: { config: { model_verbosity: 'high' } } })).rejects.toMatchObject(
    invalid('inherit'),
  );
  for (const config of [
    { sandbox_mode: 'danger-full-access' },
    { 'mcp_servers.x.command': 'true' },
    { features: { goals: true } },
    { features: null },
    { tools: { web_search: true } },
  ])
    await expect(starting(config)).rejects.toMatchObject(invalid('Reins sets itself'));
  await expect(starting({ features: { code_mode: true } }, { permissions: 'read-only' })).rejects.toMatchObject(
    invalid('read-only'),
  );

  const own = { name: 'own', base_url: `${model.url}/v1`, env_key: 'OWN_KEY' };
  const config = {
    model_provider: 'own',
    model_providers: { own },
    model_verbosity: 'high',
    features: { view_image: false },
  };
  await runTurn(await starting(config, { model: 'gpt-5.5', env: { OWN_KEY: 'made-up-own-key' } }));
  const [{ credential, body, tools: offered }] = model.requests;
  expect([credential, body.text.verbosity]).toEqual(['made-up-own-key', 'high']);
  expect(JSON.stringify(body)).not.toMatch(/create_goal/);
  expect([offered.includes('exec_command'), offered.includes('view_image')]).toEqual([true, false]);
});

test("host tools reach a fork of a thread that had none, past a proxy, and a user's server of the same name stays apart", async () => {
  const { options, use, seen, write, model } = await realCodex();
  write(
    'home/.codex/config.toml',
    ['reins', 'forms'].map((name) => `[mcp_servers.${name}]\nurl = "${model.url}/mcp"\n`).join(''),
  );
  const pick = tool({ description: 'Picks a bullace.', input: { type: 'object' }, run: () => 'Picked.' });
  const runtime = await createRuntime({ tools: { pick } });
  onTestFinished(() => runtime.close());
  const { nativeId } = await runTurn(await runtime.startSession(options({ model: 'gpt-5.5' })));
  const more = { model: 'gpt-5.5', tools: ['pick'], mcpServers: { forms: FORMS }, onRequest: approve };
  const env = { NO_PROXY: 'example.test', no_proxy: undefined };
  const first = await runtime.startSession(options({ ...more, env, resume: nativeId, fork: true }));
  for (const session of [first, await first.fork()]) {
    const picked = await use(session, { name: 'mcp__reins_2.pick', input: {} });
    expect(picked.all('tool.completed')).toMatchObject([{ name: 'pick', output: 'Picked.' }]);
    expect(seen('Picks a bullace.')).toBeGreaterThan(0);
  }
  const { all } = await use(first, { name: 'mcp__forms_2.ask', input: {} });
  expect(all('request.created')).toMatchObject([
    { tool: 'mcp__forms__ask', toolCallId: all('tool.started')[0].toolCallId },
  ]);
});

test("the first turn waits for a slow server of the user's", async () => {
  const args = JSON.stringify(['-c', 'sleep 1.5; exec "$@"', 'sh', FORMS.command, ...FORMS.args]);
  const { start, use } = await realCodex({
    files: { 'home/.codex/config.toml': `[mcp_servers.slow]\ncommand = "sh"\nargs = ${args}\n` },
  });
  const session = await start({ inheritMcpServers: true, permissions: 'read-only' });
  expect((await use(session, tools.mcpTool('slow', 'ask', {}))).denied).toMatchObject([{ tool: 'mcp__slow__ask' }]);
});

test('a broken server fails a resume by its name, without the key in its address', async () => {
  const { start, model } = await realCodex();
  const first = await start();
  const { nativeId } = await runTurn(first);
  await first.close();
  const gone = await startScriptedModel();
  await gone.close();
  const mcpServers = { gone: { url: `${gone.url}/mcp?key=made-up-key` } };
  const error = await start({ resume: nativeId, onResumeFailure: 'fresh', mcpServers }).catch((error) => error);
  expect([error.code, model.requests.length]).toEqual(['mcp_failed', 1]);
  expect(error.message).toContain('"gone"');
  expect(error.message).not.toContain('made-up-key');
});
