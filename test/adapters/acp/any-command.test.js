import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { acp, createRuntime } from 'agent-reins';
import { agentProfile } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';
import { agentPath } from '../../agents/install.js';
import { firstOf } from '../../support/puppet.js';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';
import { MCP_SERVER, PICK, refusal, responding } from './support.js';

/** Starts a real CLI as the kind `acp`, with the environment that keeps it offline. */
function startAsUnknown(agent, providerOptions, { env, ...options }) {
  const { cwd } = agent;
  return agent.runtime.startSession({
    agent: 'acp',
    cwd,
    inheritEnv: false,
    env: agent.options({ env }).env,
    providerOptions,
    ...options,
  });
}

async function cancelOne({ model }, session) {
  model.add({ text: ['Half an'], end: 'hang' });
  const turn = await session.send('Think');
  await firstEvent(turn, 'message.delta');
  await turn.cancel();
  await turn.outcome();
}

test.each([
  [{}, refusal('invalid_options', 'providerOptions.command')],
  [{ providerOptions: { command: 'none' } }, refusal('unsupported', 'allow-reads', 'allow-all', 'trustToAsk')],
  [{ providerOptions: { command: 'none' }, auth: { apiKey: 'made-up' } }, refusal('unsupported', '"env"')],
  [
    { providerOptions: { command: 'none', trustToAsk: true }, systemPrompt: 'Hi' },
    refusal('unsupported', 'systemPrompt'),
  ],
  [{ providerOptions: { command: 'none', trustToAsk: true } }, refusal('not_installed', 'none')],
  [{ agent: 'acp:gemini', providerOptions: { trustToAsk: true } }, refusal('invalid_options', 'trustToAsk')],
])('%j is refused by name', async (options, expected) => {
  const { runtime, cwd } = await realAgent('acp:claude-code');
  await expect(runtime.startSession({ agent: 'acp', cwd, inheritEnv: false, ...options })).rejects.toMatchObject(
    expected,
  );
});

test('acp() declares a command or a preset, and a missing preset is not downloaded', async () => {
  const { cwd, home } = await realAgent('acp:claude-code');
  const agents = { own: acp({ providerOptions: { command: 'none' } }), preset: acp('gemini', { model: 'flash' }) };
  expect(Object.values(agents).map(({ kind }) => kind)).toEqual(['acp', 'acp:gemini']);
  const runtime = await createRuntime({ agents });
  onTestFinished(() => runtime.close());
  await expect(
    runtime.startSession({ agent: 'preset', cwd, inheritEnv: false, env: { HOME: home, PATH: home } }),
  ).rejects.toMatchObject(refusal('not_installed', 'gemini', 'npm install -g @google/gemini-cli'));
});

test('opencode runs with tools, servers and skills, takes no narrower turn, and forks without a replay', async () => {
  const agent = await realAgent('acp:claude-code', { script: () => 'Done.', tools: { pick: PICK } });
  const skill = agent.write('outside/jelly/SKILL.md', '---\nname: jelly\ndescription: For medlars\n---\nBoil.');
  const server = {
    command: process.execPath,
    args: [agent.write('server.cjs', MCP_SERVER), join(agent.outside, 'mark')],
  };
  const settings = { baseURL: `${agent.model.url}/v1`, apiKey: 'made-up' };
  const env = {
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_DISABLE_FREE_MODELS: '1',
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      model: 'fake/m1',
      agents: { title: { disabled: true } },
      plugins: ['ollama', 'lmstudio', 'vllm'].map((name) => `-opencode.provider.${name}`),
      providers: { fake: { package: '@opencode/ai/providers/anthropic', settings, models: { m1: {}, m2: {} } } },
    }),
  };
  const session = await startAsUnknown(
    agent,
    { command: agentPath('opencode'), args: ['acp'] },
    { env, permissions: 'allow-all', tools: ['pick'], mcpServers: { m: server }, skills: [skill] },
  );
  const path = join(agent.cwd, 'a.txt');
  agent.model.add(call('write', { path, content: 'A\n' }), 'Wrote it.');
  const first = await runTurn(session, 'Remember quince.');
  expect([first.text, agent.read('workspace/a.txt')]).toEqual(['Wrote it.', 'A\n']);
  expect(first.all('file.changed')).toMatchObject([{ path }]);
  await expect(session.send('Go', { permissions: 'read-only' })).rejects.toMatchObject(
    refusal('unsupported', 'trustToAsk'),
  );

  expect(JSON.stringify(agent.model.requests[0].messages)).toContain(`${skill}): For medlars`);
  // The next turn has a new process, with the same conversation, tools and servers.
  await cancelOne(agent, session);
  const restarted = firstOf(session.events({ after: 'now' }), 'session.ready');
  agent.model.add(call('execute', { code: 'await tools.m.mark(); return tools.reins.pick({ fruit: "haw" })' }));
  const used = await runTurn(session);
  expect(used.all('tool.completed')).toMatchObject([
    { name: 'pick', output: 'haw is picked' },
    { name: 'execute', isError: false },
  ]);
  expect(existsSync(join(agent.outside, 'mark'))).toBe(true);
  expect((await restarted).data.resumed).toBe(true);

  const second = await runTurn(await session.fork(), 'Again', { model: 'fake/m2' });
  expect(second.all('message.completed')).toMatchObject([{ text: 'Done.' }]);
  expect(agent.model.requests.at(-1).model).toBe('m2');
  expect(JSON.stringify(agent.model.requests.at(-1).messages)).toMatch(/quince.*Wrote it/);
  expect(second.nativeId).not.toBe(first.nativeId);
}, 60_000);

test('a trusted Gemini CLI goes on after a cancel, and edits through our files, with one approval and one report', async () => {
  const selected = {
    security: { auth: { selectedType: 'gemini-api-key' } },
    privacy: { usageStatisticsEnabled: false },
  };
  const agent = await realAgent('acp:gemini', { script: () => 'Done.', files: { 'workspace/a.txt': 'Old\n' } });
  agent.write('home/.gemini/settings.json', selected);
  const onRequest = responding({ type: 'approve' });
  const providerOptions = { command: agentPath('acp:gemini'), args: ['--acp'], trustToAsk: true, mode: 'default' };
  const session = await startAsUnknown(agent, providerOptions, { env: { GEMINI_API_KEY: 'made-up-key' }, onRequest });
  // It has saved nothing by now, so a restart would lose the session.
  await cancelOne(agent, session);

  const path = join(agent.cwd, 'a.txt');
  agent.model.add(call('write_file', { file_path: path, content: 'New\n' }));
  const turn = await runTurn(session);
  expect([turn.text, agent.read('workspace/a.txt')]).toEqual(['Done.', 'New\n']);
  expect(onRequest.seen).toMatchObject([{ action: { type: 'edit', paths: [path] } }]);
  // A change that names no tool call is one that Reins wrote.
  expect(turn.all('file.changed')).toEqual([{ path, change: 'modified', diff: expect.stringContaining('-Old\n+New') }]);

  agent.model.add(call('run_shell_command', { command: 'touch touched' }));
  const { denied } = await runTurn(session, 'Go', { permissions: 'read-only' });
  expect([denied.length, existsSync(join(agent.cwd, 'touched'))]).toEqual([1, false]);
}, 60_000);

test('codex-acp, which stops at a refusal, goes on after a denial, and its tools have their output', async () => {
  const agent = await realAgent('codex', {
    script: (request) => script(request),
    files: { 'workspace/a.txt': 'Alder\n' },
  });
  const provider = `[model_providers.fake]\nname = "fake"\nbase_url = "${agent.model.url}/v1"\n`;
  const quiet = '[features]\nplugins = false\napps = false\n[analytics]\nenabled = false\n';
  agent.write(
    'home/.codex/config.toml',
    `model_provider = "fake"\nmcp_optional_startup_grace_ms = 0\n${provider}${quiet}`,
  );
  const source = MCP_SERVER.replace(
    'content: []',
    `content: [{ type: 'text', text: 'Marked' }], structuredContent: { n: 1 }`,
  );
  const m = { command: process.execPath, args: [agent.write('server.cjs', source), join(agent.outside, 'mark')] };
  const { tools } = agentProfile('codex');
  const calls = [tools.write(join(agent.cwd, 'b.txt'), 'B\n'), tools.command('touch c.txt')];
  // It asks a model for a title meanwhile.
  const script = ({ model }) =>
    model !== 'gpt-5.6-luna' && calls.length > 0 ? { toolCalls: [calls.shift()] } : 'Done.';
  const session = await startAsUnknown(
    agent,
    { command: agentPath('acp:codex'), trustToAsk: true, mode: 'read-only' },
    {
      mcpServers: { m },
      onRequest: ({ action }) =>
        action.type === 'tool' ? { type: 'approve' } : { type: 'deny', reason: 'Not in May.' },
    },
  );

  const denied = await runTurn(session);
  expect([denied.status, denied.text, denied.usage.outputTokens]).toEqual(['completed', 'Done.', 15]);
  expect(denied.denied.map(({ action }) => action.type)).toEqual(['edit', 'command']);
  expect(denied.all('tool.completed')).toMatchObject([{ isError: true }, { isError: true }]);
  expect(agent.model.requests.some(({ body }) => JSON.stringify(body).includes('Not in May.'))).toBe(true);

  calls.push(tools.read(join(agent.cwd, 'a.txt')), tools.mcpTool('m', 'mark', {}));
  const used = await runTurn(session);
  expect(used.all('request.created')).toMatchObject([{ tool: 'mcp__m__mark', action: { type: 'tool' } }]);
  expect(used.all('tool.completed')).toMatchObject([
    { output: 'Alder\n' },
    { output: 'Marked', structuredContent: { n: 1 } },
  ]);
}, 60_000);
