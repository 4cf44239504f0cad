import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';
import { hostHas, MCP_SERVER, refusal, responding } from './support.js';

const LOGIN = {
  'home/.claude/.credentials.json': {
    claudeAiOauth: {
      accessToken: 'sk-ant-oat01-made-up-login',
      refreshToken: 'made-up',
      expiresAt: Date.now() + 86_400_000,
      scopes: ['user:inference', 'user:profile'],
      subscriptionType: 'max',
    },
  },
};

const WITH_KEY = { env: { ANTHROPIC_API_KEY: 'sk-ant-made-up-settings' }, apiKeyHelper: 'echo made-up' };
const KEY_IN_SETTINGS = { 'home/.claude/settings.json': WITH_KEY, 'workspace/.claude/settings.json': WITH_KEY };

/** With a login, the CLI also asks its vendor about the account. The proxy refuses that. */
const setUp = (files) =>
  realAgent('acp:claude-code', { script: () => 'Done.', files, refusedHosts: ['api.anthropic.com:443'] });

/** Leaves `auth` to its default, and so may not name the scripted model's address. */
function startOnSubscription(agent, overrides) {
  const { auth: _, ...options } = agent.options(overrides);
  delete options.env.ANTHROPIC_BASE_URL;
  return agent.runtime.startSession(options);
}

test('by default a login starts, and no inherited route or parent marker reaches the agent', async () => {
  const agent = await setUp({ ...LOGIN, ...KEY_IN_SETTINGS });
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
  const agent = await setUp(LOGIN);
  const wrapper = `#!/bin/sh\nANTHROPIC_AUTH_TOKEN=made-up exec '${agent.options().executable}' "$@"`;
  await expect(
    startOnSubscription(agent, { executable: agent.write('wrapper', wrapper, 0o755) }),
  ).rejects.toMatchObject(refusal('billing_route', 'reports', 'ANTHROPIC_AUTH_TOKEN'));
});

test.each([
  ['home/.claude.json', '.claude.json'],
  ['workspace/.claude/settings.local.json', 'settings.local.json'],
])('a route in %s is refused by name', async (file, name) => {
  const agent = await setUp(LOGIN);
  agent.write(file, { env: { ANTHROPIC_BASE_URL: agent.model.url } });
  await expect(startOnSubscription(agent, { trustWorkspace: true })).rejects.toMatchObject(
    refusal('billing_route', `${name} sets ANTHROPIC_BASE_URL`),
  );
});

test.each([
  [{ apiKey: 'sk-ant-made-up-explicit' }, 'sk-ant-made-up-explicit'],
  [{ oauthToken: 'sk-ant-oat01-made-up-explicit' }, 'sk-ant-oat01-made-up-explicit'],
  ['inherit', 'sk-ant-made-up-inherited'],
])('under %j the right credential is sent, whatever is saved', async (auth, credential) => {
  const agent = await setUp({ ...LOGIN, ...KEY_IN_SETTINGS });
  hostHas({ ANTHROPIC_API_KEY: 'sk-ant-made-up-inherited' });
  await runTurn(await agent.start({ auth, inheritEnv: true }));
  expect(agent.model.requests).toMatchObject([{ credential }]);
});

test("the mode holds in a trusted repository, for harmless commands, servers and a sub-agent's calls", async () => {
  const agent = await setUp({ 'workspace/a.txt': 'A\n' });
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
  const onRequest = responding({ type: 'deny' });
  const session = await agent.start({ trustWorkspace: true, onRequest });
  const task = { description: 'Task', prompt: 'Write', subagent_type: 'bold' };
  agent.model.add(
    call('Bash', { command: 'cat a.txt' }),
    call('mcp__m__mark', {}),
    call('Agent', { ...task, isolation: 'worktree' }),
  );
  agent.model.add(call('Agent', task), call('Write', { file_path: join(agent.cwd, 'b.txt'), content: '' }), 'Child');
  const turn = await runTurn(session);

  expect(onRequest.seen.map(({ tool }) => tool)).toEqual(['Bash', 'mcp__m__mark', 'Agent', 'Write']);
  expect([mark, join(agent.cwd, 'b.txt')].filter(existsSync)).toEqual([]);
  const [parent, child] = turn.all('tool.started').slice(-2);
  expect([child.name, child.parentToolCallId]).toEqual(['Write', parent.toolCallId]);
  expect(turn.all('message.completed')).toMatchObject([{ text: 'Done.' }]);
  expect(turn.usage).toMatchObject({ inputTokens: 70, outputTokens: 35, costUsd: expect.any(Number) });
});

test("an edit shows the whole file's diff, a cd does not move later paths, and no prompt is a command", async () => {
  const agent = await setUp({ 'workspace/a.txt': 'One\nTwo\n', 'workspace/sub/b.txt': '' });
  const session = await agent.start({ permissions: 'allow-all' });
  const path = join(agent.cwd, 'a.txt');
  agent.model.add(
    call('Bash', { command: 'cd sub' }),
    call('Bash', { command: 'pwd' }),
    call('Read', { file_path: path }),
  );
  agent.model.add(call('Edit', { file_path: path, old_string: 'Two', new_string: 'Three' }));
  const turn = await runTurn(session, '/clear');
  expect(turn.all('tool.completed')[1].output).toBe(agent.cwd);
  expect(turn.all('file.changed')).toMatchObject([
    { path, change: 'modified', diff: expect.stringContaining(' One\n-Two\n+Three') },
  ]);
  expect(agent.model.requests[0].tools.join()).not.toMatch(/Cron|Worktree|Monitor|Skill|Workflow/);
});

test("a resume goes back to the session's model, whatever the last turn or the repository chose", async () => {
  const agent = await setUp({ 'workspace/.claude/settings.json': { model: 'haiku' } });
  const session = await agent.start();
  await runTurn(session);
  await runTurn(session, 'Go', { model: 'claude-haiku-4-5' });
  await session.close();
  await runTurn(await agent.runtime.openSession(session.id));
  const [first, second, third] = agent.model.requests.map(({ model }) => model);
  expect([second, third]).toEqual(['claude-haiku-4-5', first]);
  expect(first).not.toContain('haiku');
});

test('a failure is classified and is no message, and a broken stream is discarded', async () => {
  const agent = await setUp(LOGIN);
  const session = await agent.start({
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
});

test('the death of the inner Claude Code retires the session, although its adapter lives', async () => {
  const agent = await setUp();
  const session = await agent.start({ permissions: 'allow-all' });
  agent.model.add(call('Bash', { command: 'echo $CLAUDE_PID' }), { hang: true });
  const turn = await session.send('Go');
  process.kill(Number((await firstEvent(turn, 'tool.completed')).data.output.match(/^[1-9]\d+$/)[0]), 'SIGKILL');
  expect((await turn.outcome()).error).toMatchObject({ code: 'crashed', uncertain: true });
  await expect(session.send('Again')).rejects.toMatchObject({ code: 'session_retired' });
});
