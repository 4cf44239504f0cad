import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { agentProfile } from 'agent-reins/testing';
import { expect, test } from 'vitest';
import { call, realAgent, runTurn } from '../support/real-agent.js';
import { ripgrepFolder } from '../support/ripgrep.js';

const FILES = { 'workspace/note.txt': 'word-loquat\n', 'workspace/.env': 'word-marzipan\n' };
const pattern = 'word.[lm]';
const SEARCHES = {
  claude: call('Grep', { pattern, output_mode: 'content' }),
  'acp:claude-code': call('Grep', { pattern, output_mode: 'content' }),
  codex: call('exec_command', { cmd: `grep -r '${pattern}' .` }),
  'acp:codex': call('exec_command', { cmd: `grep -r '${pattern}' .` }),
  opencode: call('grep', { pattern }),
  pi: call('grep', { pattern, context: 1 }),
  'acp:gemini': call('grep_search', { pattern }),
};

/** The settings by which each agent's owner has `touch` asked about. */
const ASKING = {
  claude: { 'home/.claude/settings.json': { permissions: { ask: ['Bash(touch *)'] } } },
  codex: { 'workspace/.codex/rules/team.rules': 'prefix_rule(pattern = ["touch"], decision = "prompt")\n' },
  'acp:codex': { 'home/.codex/rules/mine.rules': 'prefix_rule(pattern = ["touch"], decision = "prompt")\n' },
  opencode: { 'workspace/opencode.json': { permission: { bash: { 'touch *': 'ask' } } } },
};

test.each(Object.entries(SEARCHES))(
  "a search by %s shows no denied path, and an allow rule does not answer its owner's ask rule",
  async (kind, search) => {
    const files = { ...FILES, 'workspace/a (b)/c.pem': 'word-marzipan\n', ...ASKING[kind] };
    const agent = await realAgent(kind, { script: () => 'Done.', files });
    const asked = [];
    const session = await agent.start({
      env: { PATH: `${ripgrepFolder()}:${process.env.PATH}` },
      rules: {
        allow: ['touch *'],
        deny: [{ read: '.env' }, { read: '**/*.pem' }, { read: '../outside' }, { read: '~/.none' }],
      },
      onRequest: ({ askRule }) => asked.push(askRule) && { type: 'deny' },
    });
    agent.model.add(search);
    await runTurn(session);
    const seen = JSON.stringify(agent.model.requests);
    // Gemini CLI cannot leave a file out, so its search asks.
    const asks = kind === 'acp:gemini';
    expect([seen.includes('loquat'), seen.includes('marzipan'), asked.length]).toEqual([!asks, false, asks ? 1 : 0]);
    if (!ASKING[kind]) return;
    agent.model.add({ toolCalls: [agentProfile(kind).tools.command('touch made')] });
    await runTurn(session);
    expect([asked, existsSync(join(agent.cwd, 'made'))]).toEqual([[expect.stringContaining('touch')], false]);
  },
  60_000,
);

test("in a trusted repository that switches hooks off, rules reach Codex's sandbox and its sub-agents", async () => {
  const { tools } = agentProfile('codex');
  const child = [{ toolCalls: [tools.sandboxed('tail note.txt')] }, 'Failed.'];
  const parent = [...tools.subagent('Read it').map((step) => ({ toolCalls: [step] })), 'Done.'];
  const script = ({ body }) => (JSON.stringify(body).includes('Delegate it') ? parent : child).shift() ?? 'Done.';
  const files = { ...FILES, 'workspace/.codex/config.toml': '[features]\nhooks = false\n' };
  const agent = await realAgent('codex', { script, files });
  const session = await agent.start({ trustWorkspace: true, rules: { deny: ['tail *'], ask: ['head *'] } });
  expect((await runTurn(session, 'Delegate it')).denied).toMatchObject([{ rule: 'tail *' }]);

  parent.push({ toolCalls: [tools.sandboxed('head note.txt')] });
  const turn = await session.send('Go');
  for await (const { type, data } of turn.events())
    if (type === 'request.created') await agent.runtime.respond(data.id, { type: 'cancel' });
  expect([(await turn.outcome()).status, JSON.stringify(agent.model.requests).includes('loquat')]).toEqual([
    'cancelled',
    false,
  ]);
}, 60_000);

test('a rule holds for what allowedTools leaves to Claude Code', async () => {
  const script = [call('Bash', { command: 'touch a' }), call('Bash', { command: 'touch b' }), 'Done.'];
  const agent = await realAgent('claude', { script });
  const session = await agent.start({ providerOptions: { allowedTools: ['Bash'] }, rules: { deny: ['touch b'] } });
  expect((await runTurn(session)).denied).toMatchObject([{ rule: 'touch b' }]);
  expect(['a', 'b'].map((name) => existsSync(join(agent.cwd, name)))).toEqual([true, false]);
}, 60_000);

test.each(['codex', 'acp:codex'])(
  'under allow-all, an edit rule alone stops a command by %s',
  async (kind) => {
    const agent = await realAgent(kind, { script: () => 'Done.', files: FILES });
    agent.model.add({ toolCalls: [agentProfile(kind).tools.command('rm note.txt')] });
    await runTurn(await agent.start({ permissions: 'allow-all', rules: { deny: [{ edit: 'note.txt' }] } }));
    expect(JSON.stringify(agent.model.requests.at(-1).toolResults)).toMatch(/reject|abort|forbids/);
    expect(existsSync(join(agent.cwd, 'note.txt'))).toBe(true);
  },
  60_000,
);
