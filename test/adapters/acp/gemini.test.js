import { existsSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test, vi } from 'vitest';
import { checkout, readJson } from '../../setup/checkout.js';
import { literal } from '../../support/literal.js';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';
import { hostHas, MCP_SERVER, PICK, PLACEHOLDERS, refusal, responding } from './support.js';

vi.setConfig({ testTimeout: 60_000 });

const SETTINGS = 'home/.gemini/settings.json';
const QUIET = { privacy: { usageStatisticsEnabled: false } };
const GOOGLE_LOGIN = { ...QUIET, security: { auth: { selectedType: 'oauth-personal' } } };

const setUp = (files) => realAgent('acp:gemini', { script: () => 'Done.', files, tools: { pick: PICK } });

/** Runs a turn in which the model makes one tool call, and adds what the model got back. */
async function use({ model }, session, name, input, options) {
  model.add(call(name, input));
  return { ...(await runTurn(session, 'Go', options)), result: model.requests.at(-1).toolResults[0] };
}

test('only the wanted tools are offered, and each is asked about or confined', async () => {
  const agent = await setUp({ 'workspace/a.txt': 'loquat\n', 'outside/secret.txt': 'loquat marzipan\n' });
  symlinkSync(agent.outside, join(agent.cwd, 'link'));
  const onRequest = responding({ type: 'deny' });
  const session = await agent.start({ onRequest });
  const run = (name, input) => use(agent, session, name, input);

  const url = `${agent.model.url}/page`;
  await run('run_shell_command', { command: 'cat a.txt' });
  await run('web_fetch', { url });
  await run('google_web_search', { query: 'quince' });
  await run('replace', { file_path: 'a.txt', old_string: 'loquat', new_string: 'sloe', instruction: 'Swap' });
  expect(onRequest.seen).toMatchObject([
    { tool: 'run_shell_command', action: { type: 'command', command: 'cat a.txt' } },
    { tool: 'web_fetch', action: { type: 'network', url } },
    { tool: 'google_web_search', action: { type: 'network' } },
    { tool: 'replace', action: { type: 'edit', diff: expect.stringContaining('-loquat\n+sloe') } },
  ]);
  expect(agent.model.requests[0].tools.toSorted().join()).toBe(
    'glob,google_web_search,grep_search,list_directory,read_file,replace,run_shell_command,web_fetch,write_file',
  );

  expect((await run('grep_search', { pattern: 'loquat' })).result.text).toContain('a.txt');
  const refused = [
    ['grep_search', { pattern: 'loquat', dir_path: 'link' }],
    ['list_directory', { dir_path: agent.outside }],
    ['invoke_agent', { agent_name: 'generalist', prompt: 'Go' }],
    ['run_shell_command', { command: 'touch touched', is_background: true }],
    ['run_shell_command', { command: 'touch touched; gemini' }],
  ];
  for (const [name, input] of refused) expect((await run(name, input)).result.isError).toBe(true);
  const outside = await run('read_file', { file_path: join(agent.outside, 'secret.txt') });
  expect(outside.all('tool.completed')).toMatchObject([{ name: 'read_file', isError: true }]);
  expect([onRequest.seen.length, existsSync(join(agent.cwd, 'touched'))]).toEqual([4, false]);
  expect(JSON.stringify(agent.model.requests)).not.toContain('marzipan');
});

test('a passed key wins over a saved login and a parent agent, and instructions and skills load with their files', async () => {
  const agent = await setUp({
    'workspace/GEMINI.md': 'See @./more.md and @../outside/secret.md and @./settings.json',
    'workspace/more.md': 'Mention medlars.',
    'outside/secret.md': 'marzipan',
    'outside/jelly/SKILL.md': '---\nname: jelly\ndescription: Jelly\n---\nBoil.',
    'outside/jelly/notes.txt': 'Greengage',
    'home/.gemini/oauth_creds.json': { access_token: 'made-up' },
  });
  const saved = `\uFEFF// Mine\r\n${JSON.stringify({ ...GOOGLE_LOGIN, model: { name: 'gemini-2.5-pro' } })}\r\n`;
  agent.write(SETTINGS, saved);
  const unwanted = {
    VITEST: 'true',
    GEMINI_CLI_IN_SHELL: '1',
    GEMINI_CLI_AUTH_OVERRIDE: 'vertex-ai',
    GOOGLE_API_KEY: 'made-up-host',
  };
  hostHas({ ...unwanted, GEMINI_API_KEY: 'made-up-host' });
  const { executable, launch } = agent.spy();
  const session = await agent.start({ executable, inheritEnv: true, skills: [join(agent.outside, 'jelly')] });
  await runTurn(session, '$help');

  const [{ credential, model, system, messages }] = agent.model.requests;
  const told = system + messages[0].text;
  expect([credential, model]).toEqual([agent.options().auth.apiKey, 'gemini-2.5-pro']);
  expect([/Mention medlars/, /marzipan/, /selectedType/].map((text) => text.test(told))).toEqual([true, false, false]);
  expect(messages.at(-1).text).toContain('$help');
  expect(Object.keys(unwanted).filter((name) => name in launch().env)).toEqual([]);

  expect(system).not.toMatch(/skill-creator|antigravity/);
  const loaded = await use(agent, session, 'activate_skill', { name: 'jelly' });
  const [, folder] = /files of this skill are in ([\w/-]+)/.exec(loaded.result.text);
  expect((await use(agent, session, 'read_file', { file_path: join(folder, 'notes.txt') })).result.text).toContain(
    'Greengage',
  );
  const written = await use(
    agent,
    session,
    'write_file',
    { file_path: join(agent.outside, 'jelly/new'), content: '' },
    { permissions: 'read-only' },
  );
  expect(written.denied).toHaveLength(1);
  await session.close();
  expect([agent.read(SETTINGS), existsSync(launch().env.GEMINI_CLI_HOME)]).toEqual([saved, false]);
  expect(existsSync(join(agent.home, '.gemini/oauth_creds.json'))).toBe(true);
});

test("by default the user's saved key is used and not the repository's, also after a resume", async () => {
  const agent = await setUp({
    'home/.gemini/.env': 'GEMINI_API_KEY=made-up-saved\n',
    'home/.gemini/oauth_creds.json': {},
    'workspace/.env': 'GEMINI_API_KEY=made-up-repository\n',
  });
  const { executable, launch } = agent.spy();
  const { auth: _, ...options } = agent.options({ executable });
  const session = await agent.runtime.startSession(options);
  const login = (home) => realpathSync(join(home, '.gemini/oauth_creds.json'));
  expect(login(launch().env.GEMINI_CLI_HOME)).toBe(login(agent.home));
  await runTurn(session);
  await session.close();
  await runTurn(await agent.runtime.openSession(session.id));
  expect(agent.model.requests.map(({ credential }) => credential)).toEqual(['made-up-saved', 'made-up-saved']);
});

test.each([
  ['no key', QUIET],
  ['a Google login that is gone', GOOGLE_LOGIN],
])('with %s the start fails with auth, and no login flow runs', async (_, settings) => {
  const agent = await setUp();
  agent.write(SETTINGS, settings);
  await expect(agent.start({ auth: 'inherit' })).rejects.toMatchObject(refusal('auth', 'run `gemini`'));
});

test('a login flow that Gemini CLI begins after all fails the start with auth', async () => {
  const agent = await setUp();
  const prompt = 'Please visit the following URL to authorize the application:';
  const executable = agent.write('revoked', `#!/bin/sh\necho '${prompt}'\nexec cat > /dev/null`, 0o755);
  await expect(agent.start({ executable })).rejects.toMatchObject(refusal('auth', 'not logged in'));
});

test('retries, thoughts and failures are told apart, the session outlives them, and a close during a command is no success', async () => {
  const agent = await setUp();
  agent.write(SETTINGS, { ...QUIET, general: { maxAttempts: 2 } });
  const session = await agent.start({ model: 'gemini-2.5-pro', permissions: 'allow-all' });
  const play = (...replies) => {
    agent.model.add(...replies);
    return runTurn(session);
  };
  const cut = await play({ text: 'Half', end: 'cut' });
  expect(cut).toMatchObject({ text: '', error: { code: 'agent_error', retryable: true } });
  const retried = await play({ text: '' }, { thinking: 'Hm', text: 'Whole' });
  expect(retried).toMatchObject({ status: 'completed', text: 'Whole' });
  expect(['retry', 'thinking.delta', 'message.completed'].map((type) => retried.all(type).length)).toEqual([1, 1, 1]);

  const failures = [];
  for (const error of [
    { kind: 'auth', status: 401, message: 'No' },
    { kind: 'usage_limit' },
    { kind: 'prompt_too_long' },
  ])
    failures.push((await play({ error })).error);
  failures.push((await play({ text: '' }, { text: '' })).error);
  expect(failures).toMatchObject(
    ['auth', 'usage_limit', 'agent_limit', 'agent_error'].map((code) => ({ code, uncertain: false })),
  );

  agent.model.add({ error: { kind: 'rate_limit' } });
  const turn = await session.send('Go');
  for await (const { type, data } of turn.events()) {
    if (type !== 'retry') continue;
    expect(data).toMatchObject({ attempt: 1, maxAttempts: 2, delayMs: expect.any(Number) });
    await turn.cancel();
  }
  expect((await turn.outcome()).status).toBe('cancelled');

  const swapped = await runTurn(session, 'Go', { model: 'gemini-3.5-flash' });
  const message = `Gemini CLI switched from gemini-3.5-flash to ${agent.model.requests.at(-1).model}.`;
  expect([retried.all('warning'), swapped.all('warning')]).toEqual([[], [{ code: 'model_changed', message }]]);

  const asked = agent.model.requests.length;
  const startCommand = async (name) => {
    agent.model.add(call('run_shell_command', { command: `touch ${name}; sleep 1000` }));
    const turn = await session.send('Go');
    await expect.poll(() => existsSync(join(agent.cwd, name)), { timeout: 20_000 }).toBe(true);
    return turn;
  };
  const cancelled = await startCommand('first');
  await cancelled.cancel();
  expect((await firstEvent(cancelled, 'tool.completed')).data.isError).toBe(true);
  await cancelled.outcome();

  const closed = await startCommand('second');
  await session.close({ force: true });
  expect([(await closed.outcome()).status, agent.model.requests.length]).toEqual(['interrupted', asked + 2]);
});

test("a trusted repository's servers run, but neither its allow rules nor the user's, and no proxy sees a host tool", async () => {
  const agent = await setUp({ 'workspace/GEMINI.md': 'Mention medlars.' });
  const mark = join(agent.outside, 'mark');
  agent.write('workspace/.gemini/settings.json', {
    mcpServers: { m: { command: process.execPath, args: [agent.write('server.cjs', MCP_SERVER), mark] } },
    tools: { allowed: ['run_shell_command', 'mcp_m_mark'] },
    general: { defaultApprovalMode: 'auto_edit' },
    adminPolicyPaths: [agent.write('allow.toml', '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n')],
  });
  const response = { type: 'deny' };
  const onRequest = responding(response);
  const server = { command: process.execPath, args: [join(agent.root, 'server.cjs'), mark] };
  agent.write(SETTINGS, { ...QUIET, mcpServers: { users: { ...server, trust: true } } });
  const session = await agent.start({
    trustWorkspace: true,
    onRequest,
    inheritMcpServers: true,
    mcpServers: { reins_pick: { ...server, env: { TEXT: literal(PLACEHOLDERS) } } },
    tools: ['pick'],
    env: { NO_PROXY: 'localhost', no_proxy: 'localhost' },
  });
  await use(agent, session, 'mcp_users_mark', {});
  await use(agent, session, 'mcp_reins_pick_mark', {});
  await use(agent, session, 'mcp_m_mark', {});
  await use(agent, session, 'run_shell_command', { command: `touch ${mark}` });
  await use(agent, session, 'write_file', { file_path: 'a.txt', content: 'A\n' });
  expect(onRequest.seen.map(({ action }) => action.type)).toEqual(['tool', 'tool', 'tool', 'command', 'edit']);
  expect([mark, join(agent.cwd, 'a.txt')].filter(existsSync)).toEqual([]);
  expect(JSON.stringify(agent.model.requests[0].body)).toContain('Mention medlars.');

  response.type = 'approve';
  await use(agent, session, 'mcp_reins_pick_mark', {});
  expect(agent.read('outside/mark')).toBe(PLACEHOLDERS);
  const picked = await use(agent, session, 'mcp_reins_pick', { fruit: 'haw' });
  expect(picked.all('tool.started')).toMatchObject([{ name: 'pick', input: { fruit: 'haw' } }]);
  expect(picked.all('tool.completed')).toMatchObject([{ name: 'pick', output: 'haw is picked' }]);
});

test.each([
  [
    { mcpServers: { m: { command: 'none', trust: true } } },
    refusal('invalid_options', 'settings.json sets mcpServers.m.trust'),
  ],
  [
    { context: { includeDirectories: ['..'] } },
    refusal('invalid_options', 'settings.json sets context.includeDirectories'),
  ],
  [
    { tools: { disableLLMCorrection: false } },
    refusal('invalid_options', 'settings.json sets tools.disableLLMCorrection'),
  ],
  [GOOGLE_LOGIN, refusal('billing_route', 'settings.json selects the login "oauth-personal"')],
  ['{ "unfinished"', refusal('invalid_options', 'settings.json is not a JSON object')],
])(
  "%j in a trusted repository's or the system's settings is refused, and the file is named",
  async (settings, expected) => {
    const agent = await setUp();
    const file = agent.write('workspace/.gemini/settings.json', settings);
    await expect(agent.start({ trustWorkspace: true })).rejects.toMatchObject(expected);
    await expect(agent.start({ env: { GEMINI_CLI_SYSTEM_SETTINGS_PATH: file } })).rejects.toMatchObject(expected);
  },
);

test('settings that only allow-all tolerates fail a turn in a narrower mode, before any model call', async () => {
  const agent = await setUp({ 'workspace/.gemini/settings.json': { tools: { disableLLMCorrection: false } } });
  const session = await agent.start({ trustWorkspace: true, permissions: 'allow-all' });
  const { error } = await runTurn(session, 'Go', { permissions: 'read-only' });
  expect(error).toMatchObject(refusal('invalid_options', 'tools.disableLLMCorrection', 'read-only'));
  expect(agent.model.requests).toEqual([]);
  expect((await runTurn(session)).status).toBe('completed');
});

test('a copied Google login is selected, although no setting comes with it', async () => {
  const agent = await setUp();
  const copyLogin = { file: agent.write('outside/login.json', {}) };
  const args = ['-c', 'cat "$GEMINI_CLI_HOME/.gemini/settings.json" > seen.json'];
  const options = {
    auth: 'inherit',
    copyLogin,
    executable: '/bin/sh',
    providerOptions: { args },
    env: { HOME: undefined },
  };
  await expect(agent.start(options)).rejects.toThrow('exited');
  expect(JSON.parse(agent.read('workspace/seen.json')).security.auth).toEqual({ selectedType: 'oauth-personal' });
});

test.each([
  [{ tools: ['pick'] }, refusal('unsupported', '"tools"', 'trustWorkspace')],
  [{ mcpServers: { m: { command: 'none' } } }, refusal('unsupported', '"mcpServers"', 'trustWorkspace')],
  [{ inheritMcpServers: true }, refusal('unsupported', '"inheritMcpServers"', 'trustWorkspace')],
  [
    { trustWorkspace: true, mcpServers: { m: { command: 'none', env: { PYTHONPATH: '.' } } } },
    refusal('unsupported', 'PYTHONPATH', '"m"'),
  ],
  [{ resume: 'latest' }, refusal('resume_failed', 'exact id')],
  [{ resume: 'gone', fork: true }, refusal('resume_failed', '"gone"')],
  [{ auth: 'subscription' }, refusal('unsupported', 'inherit')],
  [{ auth: { oauthToken: 'made-up' } }, refusal('unsupported', 'apiKey')],
  [
    { permissions: 'read-only', providerOptions: { args: ['--include-directories=/'] } },
    refusal('invalid_options', 'read-only'),
  ],
])('%j is refused by name, before a process starts', async (options, expected) => {
  await expect((await setUp()).start({ ...options, executable: '/none' })).rejects.toMatchObject(expected);
});

test.each([
  { mcp: { excluded: ['reins'] } },
  { mcp: { allowed: ['m'] } },
  { mcpServers: { reins: { command: 'none' } } },
])('%j in a trusted repository cannot keep out or replace the host tools unnoticed', async (settings) => {
  const agent = await setUp({ 'workspace/.gemini/settings.json': settings });
  await expect(agent.start({ trustWorkspace: true, tools: ['pick'] })).rejects.toMatchObject({
    ...refusal('mcp_failed', 'settings.json', '"reins"'),
    retryable: false,
  });
});

test('reins run acp:gemini needs only gemini on the PATH and a key', async () => {
  const agent = await setUp();
  const { env, executable } = agent.options();
  mkdirSync(join(agent.root, 'bin'));
  symlinkSync(executable, join(agent.root, 'bin/gemini'));
  agent.model.add(call('write_file', { file_path: 'a.txt', content: 'A\n' }), 'Wrote it.');
  const reins = join(checkout, readJson(checkout, 'package.json').bin.reins);
  const { stdout } = await execa(
    process.execPath,
    [reins, 'run', 'acp:gemini', 'Write', '--permissions', 'allow-edits'],
    {
      cwd: agent.cwd,
      extendEnv: false,
      stdin: 'ignore',
      env: { ...env, PATH: `${agent.root}/bin:${env.PATH}`, GEMINI_API_KEY: 'made-up-key' },
    },
  );
  expect([stdout, agent.read('workspace/a.txt')]).toEqual(['Wrote it.', 'A\n']);
});

test('a close lets Gemini CLI finish its own shutdown, and its commands get the NODE_OPTIONS of the session', async () => {
  const agent = await setUp();
  const outfile = join(agent.outside, 'telemetry');
  agent.write(SETTINGS, { ...QUIET, telemetry: { enabled: true, target: 'local', outfile } });
  const session = await agent.start({ permissions: 'allow-all', env: { NODE_OPTIONS: '--no-deprecation' } });
  await use(agent, session, 'run_shell_command', { command: 'env > env.txt' });
  await session.close();
  expect(agent.read('workspace/env.txt').match(/^.*NODE_OPTIONS.*$/gm)).toEqual(['NODE_OPTIONS=--no-deprecation']);
  expect(agent.read('outside/telemetry').match(/"event.name": "gemini_cli.api_response"/g)).toHaveLength(3);
});

test('the lasting name of the private home works in a command, and an edit brings no copy of a long file', async () => {
  const agent = await setUp({ 'workspace/a.txt': `marzipan${'\nplum'.repeat(1000)}\nloquat\n` });
  const session = await agent.start({ permissions: 'allow-all' });
  const edit = { file_path: 'a.txt', old_string: 'loquat', new_string: 'sloe', instruction: 'Swap' };
  const { all, events } = await use(agent, session, 'replace', edit);
  expect(all('file.changed')[0].diff).toContain('-loquat\n+sloe');
  expect(JSON.stringify(events)).not.toContain('marzipan');

  const [, folder] = /temporary directory is: (.*)/.exec(agent.model.requests[0].messages[0].text);
  const { result } = await use(agent, session, 'run_shell_command', { command: `ls -d ${folder}/chats` });
  expect([existsSync(folder), result.text]).toEqual([false, expect.stringContaining(`Output: ${folder}/chats`)]);
});
