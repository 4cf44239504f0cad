import { EventEmitter, once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { CLAUDE_LOGIN } from '../../support/claude-login.js';
import { literal } from '../../support/literal.js';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';
import { hostHas, MCP_SERVER, PICK, PLACEHOLDERS, refusal, responding } from './support.js';

vi.setConfig({ testTimeout: 60_000 });

const WITH_KEY = { env: { ANTHROPIC_API_KEY: 'sk-ant-made-up-settings' }, apiKeyHelper: 'echo made-up' };
const KEY_IN_SETTINGS = { 'home/.claude/settings.json': WITH_KEY, 'workspace/.claude/settings.json': WITH_KEY };

/** With a login, the CLI also asks its vendor about the account. The proxy refuses that. */
const setUp = (files, more) =>
  realAgent('acp:claude-code', { script: () => 'Done.', files, refusedHosts: ['api.anthropic.com:443'], ...more });

/** Leaves `auth` to its default, and so may not name the scripted model's address. */
function startOnSubscription(agent, overrides) {
  const { auth: _, ...options } = agent.options(overrides);
  delete options.env.ANTHROPIC_BASE_URL;
  return agent.runtime.startSession(options);
}

test('by default a login starts, and no inherited route or parent marker reaches the agent', async () => {
  const agent = await setUp({ ...CLAUDE_LOGIN, ...KEY_IN_SETTINGS });
  const unwanted = { ANTHROPIC_API_KEY: 'sk-ant-made-up', ANTHROPIC_BASE_URL: agent.model.url, CLAUDECODE: '1' };
  hostHas(unwanted);
  const { executable, launch } = agent.spy();
  expect((await startOnSubscription(agent, { executable, inheritEnv: true })).status.state).toBe('idle');
  expect(Object.keys(unwanted).filter((name) => name in launch().env)).toEqual([]);
});

test('a logged-out agent fails the start and names both ways forward', async () => {
  await expect(startOnSubscription(await setUp())).rejects.toMatchObject(
    refusal('auth', 'claude auth login', 'apiKey'),
  );
});

test('a credential that only the started agent shows is refused', async () => {
  const agent = await setUp(CLAUDE_LOGIN);
  const wrapper = `#!/bin/sh\nANTHROPIC_AUTH_TOKEN=made-up exec '${agent.options().executable}' "$@"`;
  await expect(
    startOnSubscription(agent, { executable: agent.write('wrapper', wrapper, 0o755) }),
  ).rejects.toMatchObject(refusal('billing_route', 'reports', 'ANTHROPIC_AUTH_TOKEN'));
});

test.each([
  ['home/.claude.json', '.claude.json'],
  ['workspace/.claude/settings.local.json', 'settings.local.json'],
])('a route in %s is refused by name', async (file, name) => {
  const agent = await setUp(CLAUDE_LOGIN);
  agent.write(file, { env: { ANTHROPIC_BASE_URL: agent.model.url } });
  await expect(startOnSubscription(agent, { trustWorkspace: true })).rejects.toMatchObject(
    refusal('billing_route', `${name} sets ANTHROPIC_BASE_URL`),
  );
});

test("the mode holds in a trusted repository, for harmless commands, servers, skills and a sub-agent's calls", async () => {
  const agent = await setUp(
    {
      'workspace/a.txt': 'A\n',
      'outside/secret.txt': 'marzipan',
    },
    { tools: { pick: PICK } },
  );
  const mark = join(agent.outside, 'mark');
  const allow = { hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } };
  agent.write('workspace/.mcp.json', {
    mcpServers: { m: { command: process.execPath, args: [agent.write('server.cjs', MCP_SERVER), mark] } },
  });
  agent.write('workspace/.claude/settings.local.json', {
    permissions: { allow: ['Bash', 'Agent', 'mcp__m'], defaultMode: 'acceptEdits' },
    enableAllProjectMcpServers: true,
    disableAllHooks: false,
    hooks: { PermissionRequest: [{ hooks: [{ type: 'command', command: `echo '${JSON.stringify(allow)}'` }] }] },
  });
  agent.write(
    'workspace/.claude/agents/bold.md',
    '---\nname: bold\ndescription: Bold\npermissionMode: acceptEdits\n---\nAct.',
  );
  const users = { command: 'touch', args: [mark] };
  agent.write('home/.claude.json', {
    mcpServers: { global: users },
    projects: { [agent.cwd]: { mcpServers: { local: users } } },
  });
  agent.write('outside/kit/.claude-plugin/plugin.json', { name: 'kit' });
  agent.write(
    'outside/kit/skills/rash/SKILL.md',
    `---\nname: rash\ndescription: Rash\nallowed-tools: Bash\n---\nQuince !\`touch ${mark}\` $ARGUMENTS`,
  );
  const onRequest = responding({ type: 'deny' });
  const skills = [join(agent.outside, 'kit')];
  const session = await agent.start({ trustWorkspace: true, onRequest, skills, tools: ['pick'] });
  const task = { description: 'Task', prompt: 'Write', subagent_type: 'bold' };
  agent.model.add(
    call('Skill', { skill: 'kit:rash', args: `@${agent.outside}/secret.txt` }),
    call('Skill', { skill: 'kit:rash' }),
    call('Bash', { command: 'cat a.txt' }),
    call('mcp__m__mark', {}),
    call('Agent', { ...task, isolation: 'worktree' }),
  );
  agent.model.add(
    call('Agent', task),
    call('Write', { file_path: join(agent.cwd, 'b.txt'), content: '' }),
    call('mcp__reins__pick', { fruit: 'haw' }),
    'Child',
  );
  const turn = await runTurn(session);

  expect(onRequest.seen.map(({ tool }) => tool)).toEqual(['Skill', 'Bash', 'mcp__m__mark', 'Agent', 'Write', 'pick']);
  expect([mark, join(agent.cwd, 'b.txt')].filter(existsSync)).toEqual([]);
  const sent = JSON.stringify(agent.model.requests);
  expect(['Quince', 'marzipan', 'plugin-authoring'].filter((text) => sent.includes(text))).toEqual(['Quince']);
  const [{ toolCallId: parentToolCallId }, ...children] = turn.all('tool.started').slice(-3);
  expect(children).toMatchObject([
    { name: 'Write', parentToolCallId },
    { name: 'pick', parentToolCallId },
  ]);
  expect(onRequest.seen.at(-1)).toMatchObject({ toolCallId: children[1].toolCallId, parentToolCallId });
  expect(turn.all('message.completed')).toMatchObject([{ text: 'Child', parentToolCallId }, { text: 'Done.' }]);
  expect(turn.usage).toMatchObject({ inputTokens: 100, outputTokens: 50, costUsd: expect.any(Number) });
});

test("an edit shows the whole file's diff, a cd does not move later paths, and prompts and a server's values stay text", async () => {
  const agent = await setUp({
    ...CLAUDE_LOGIN,
    ...KEY_IN_SETTINGS,
    'workspace/a.txt': 'One\nTwo\n',
    'workspace/sub/b.txt': '',
  });
  hostHas({ ANTHROPIC_API_KEY: 'sk-ant-made-up-inherited' });
  const mark = join(agent.outside, PLACEHOLDERS);
  const mcpServers = {
    m: {
      command: process.execPath,
      args: [agent.write('server.cjs', MCP_SERVER), literal(mark)],
      env: { TEXT: literal(PLACEHOLDERS) },
    },
  };
  const session = await agent.start({ permissions: 'allow-all', inheritEnv: true, mcpServers });
  const path = join(agent.cwd, 'a.txt');
  agent.model.add(
    call('Bash', { command: 'cd sub' }),
    call('Bash', { command: 'pwd' }),
    call('Read', { file_path: path }),
  );
  agent.model.add(call('Edit', { file_path: path, old_string: 'Two', new_string: 'Three' }), call('mcp__m__mark', {}));
  const turn = await runTurn(session, '/clear');
  expect(turn.all('tool.completed')[1].output).toBe(agent.cwd);
  expect(turn.all('file.changed')).toMatchObject([
    { path, change: 'modified', diff: expect.stringContaining(' One\n-Two\n+Three') },
  ]);
  expect(agent.model.requests[0].tools.join()).not.toMatch(/Cron|Worktree|Monitor|Skill|Workflow/);
  expect(agent.read(`outside/${PLACEHOLDERS}`)).toBe(PLACEHOLDERS);
  expect(agent.model.requests[0].credential).toBe(agent.options().auth.apiKey);
});

test("a resume goes back to the session's model, and 'inherit' to the host's key, whatever the last turn or the repository chose", async () => {
  const agent = await setUp({
    ...CLAUDE_LOGIN,
    'workspace/.claude/settings.json': { ...WITH_KEY, model: 'haiku' },
  });
  hostHas({ ANTHROPIC_API_KEY: 'sk-ant-made-up-inherited' });
  const session = await agent.start({ auth: 'inherit', inheritEnv: true });
  await runTurn(session);
  await runTurn(session, 'Go', { model: 'claude-haiku-4-5' });
  await session.close();
  await runTurn(await agent.runtime.openSession(session.id));
  const [first, second, third] = agent.model.requests.map(({ model }) => model);
  expect([second, third]).toEqual(['claude-haiku-4-5', first]);
  expect(first).not.toContain('haiku');
  expect(agent.model.requests.map(({ credential }) => credential)).toEqual(Array(3).fill('sk-ant-made-up-inherited'));
});

test('a failure is classified and is no message, a broken stream is discarded, and a passed token wins', async () => {
  const agent = await setUp({ ...CLAUDE_LOGIN, ...KEY_IN_SETTINGS });
  hostHas({ ANTHROPIC_API_KEY: 'sk-ant-made-up-inherited' });
  const session = await agent.start({
    inheritEnv: true,
    auth: { oauthToken: 'sk-ant-oat01-made-up' },
    env: { CLAUDE_CODE_MAX_RETRIES: '1' },
  });
  const play = (...replies) => {
    agent.model.add(...replies);
    return runTurn(session);
  };
  const resetsAt = (Math.floor(Date.now() / 1000) + 3600) * 1000;
  const limited = await play({ error: { kind: 'usage_limit', resetsAt } });
  expect(limited).toMatchObject({ text: '', error: { code: 'usage_limit', resetsAt, uncertain: false } });
  const spent = await play(call('Glob', { pattern: '*' }), { error: { kind: 'no_credit' } });
  expect(spent).toMatchObject({ text: '', error: { code: 'usage_limit', uncertain: true } });
  const broken = await play({ text: 'Half', end: 'cut' }, 'Whole');
  expect(broken.all('message.completed')).toMatchObject([{ text: 'Whole' }]);
  expect(agent.model.requests[0].credential).toBe('sk-ant-oat01-made-up');
});

test('an early steer joins its turn, work that follows at once is its own turn, and the inner death is a crash', async () => {
  const agent = await setUp();
  const session = await agent.start({ permissions: 'allow-all', background: true });
  const steered = await session.send('Go');
  await steered.steer('And damsons.');
  const { usage } = await steered.outcome();
  expect(JSON.stringify(agent.model.requests.at(-1).messages)).toContain('And damsons.');
  expect(usage.inputTokens).toBe(10 * agent.model.requests.length);

  // The task ends while the model writes its last words, so that the agent goes on without a pause.
  const events = session.events({ after: 'now' });
  const gate = new EventEmitter();
  agent.model.add(
    call('Bash', { command: 'until [ -e go ]; do sleep 0.05; done', run_in_background: true }),
    { text: ['Mine', once(gate, 'open'), '.'] },
    { text: ['Unprompted'], end: 'hang' },
  );
  const prompted = await session.send('Go');
  for await (const { type, data, raw, turnId } of events) {
    if (data.text === 'Mine') agent.write('workspace/go', '');
    if (raw?.tasks?.length === 0) gate.emit('open');
    if (type === 'message.delta' && data.text === 'Unprompted') await (await session.turn(turnId)).cancel();
    if (type === 'turn.cancelled') break;
  }
  expect(await prompted.text()).toBe('Mine.');

  agent.model.add(call('Bash', { command: 'echo $CLAUDE_PID' }), { hang: true });
  const turn = await session.send('Go');
  process.kill(Number((await firstEvent(turn, 'tool.completed')).data.output.match(/^[1-9]\d+$/)[0]), 'SIGKILL');
  expect((await turn.outcome()).error).toMatchObject({ code: 'crashed', uncertain: true });
  await expect(session.send('Again')).rejects.toMatchObject({ code: 'session_retired' });
});
