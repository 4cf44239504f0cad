import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, runTurn } from '../../support/real-agent.js';
import { approve, deny, fetching, mcpServer, realCodex, sandboxed, tools } from './support.js';

const rule = (word, decision) => `prefix_rule(pattern = ["${word}"], decision = "${decision}")\n`;
const USER_RULES = 'home/.codex/rules/default.rules';
const REPOSITORY_RULES = 'workspace/.codex/rules/team.rules';

test.each([
  ['read-only', false],
  ['allow-edits', false],
  ['allow-edits', true],
  ['allow-all', false],
])(
  'under %s (trusted: %s) the rules of the user and of the repository forbid and ask, on a login',
  async (permissions, trustWorkspace) => {
    const files = {
      [USER_RULES]: rule('uname', 'forbidden') + rule('id', 'prompt') + rule('touch', 'allow'),
      [REPOSITORY_RULES]: `# Ours\r\nfor word in ["date"]:\r\n  prefix_rule([word], "forbidden")\r\n${rule('mkdir', 'allow')}prefix_rule(pattern = ["pwd"], decision = "prompt", justification = "Ask Ann")`,
    };
    const { start, model, cwd } = await realCodex({ files, login: true });
    const session = await start({ permissions, trustWorkspace, onRequest: deny });
    model.add(...['uname', 'date', 'id', 'pwd', 'touch a', 'mkdir b'].map((cmd) => call('exec_command', { cmd })));
    const { all, error } = await runTurn(session);
    const results = model.requests
      .slice(1, 5)
      .map(({ toolResults }) => /policy forbids|rejected/.exec(toolResults[0].text)?.[0]);
    expect([error, results]).toEqual([undefined, ['rejected', 'rejected', 'rejected', 'rejected']]);
    expect(all('request.created').flatMap(({ askRule }) => askRule ?? [])).toEqual(
      permissions === 'read-only' ? [] : [expect.stringMatching(/id.* by policy/), expect.stringContaining('Ask Ann')],
    );
    expect(readdirSync(cwd)).toEqual(permissions === 'allow-all' ? ['.codex', 'a', 'b'] : ['.codex']);
  },
);

test('a command that a rule allows asks, also after a resume and in a sub-agent, and once approved runs as the user', async () => {
  const files = {
    [USER_RULES]: rule('touch', 'allow'),
    'workspace/AGENTS.md': 'Medlars.',
    'workspace/.codex/config.toml': 'developer_instructions = "Marzipan."',
    'home/.codex/AGENTS.md': 'Sloes.',
    'home/.codex/config.toml': `${mcpServer('forms')}[mcp_servers.marking]\ncommand = "touch"\nargs = ["server"]\n`,
  };
  const { runtime, start, use, cwd, model, read, seen } = await realCodex({ files, login: true });
  const first = await start({ onRequest: approve, inheritMcpServers: true });
  expect((await use(first, tools.command(`touch a; ${fetching(model)}`))).result).toContain('got 404');
  expect(['Medlars.', 'Sloes.', 'Marzipan.'].map(seen)).toEqual([1, 1, 0]);
  await first.close();

  const session = await runtime.openSession(first.id, { onRequest: deny });
  expect((await use(session, sandboxed('touch b'))).denied).toHaveLength(1);
  const [spawn] = tools.subagent('Help');
  const helper = (request) => JSON.stringify(request.body).includes('"Go"') === false;
  model.add(call(spawn.name, spawn.input), ...Array(2).fill(call('exec_command', { cmd: 'touch c' })));
  const { denied } = await runTurn(session);
  expect([model.requests.some(helper), denied.length]).toEqual([true, 2]);
  expect([readdirSync(cwd), read(USER_RULES)]).toEqual([['.codex', 'AGENTS.md', 'a', 'server'], files[USER_RULES]]);
});

test('in a trusted repository, a command that a rule allows stays in the sandbox, and the network is asked for apart', async () => {
  const { start, use, cwd, model } = await realCodex({ files: { [REPOSITORY_RULES]: rule('touch', 'allow') } });
  const session = await start({ trustWorkspace: true, onRequest: approve });
  await use(session, tools.command('touch a'));
  await use(session, tools.command('mkdir approved'));
  expect([existsSync(join(cwd, 'a')), existsSync(join(cwd, 'approved'))]).toEqual([false, true]);
  const input = `await tools.permissions__request_permissions({ permissions: { network: { enabled: true } } });
    text(await tools.exec_command(${JSON.stringify({ cmd: fetching(model) })}))`;
  const granted = await use(session, { name: 'exec', input });
  expect(granted.all('request.created')).toMatchObject([{ action: { type: 'network' } }]);
  expect([granted.result, model.requests[0].system]).toEqual([
    expect.stringContaining('got 404'),
    expect.stringContaining('request network permission'),
  ]);
});

test("a rule file that does not parse fails the start, as Codex would drop the others' rules with it", async () => {
  const { start } = await realCodex({
    files: { [USER_RULES]: rule('id', 'forbidden'), [REPOSITORY_RULES]: 'prefix_rule(' },
  });
  await expect(start()).rejects.toMatchObject({
    code: 'launch_failed',
    message: expect.stringContaining('rule files'),
  });
});

test.each([
  ['read-only', sandboxed],
  ['allow-reads', tools.command],
  ['allow-all', sandboxed],
])(
  "under %s, what the owners' profiles deny and their policies exclude reaches no command",
  async (permissions, command) => {
    const files = {
      'home/.codex/config.toml': `default_permissions = "mine"
      [permissions.base.filesystem]
      "~/diary" = "deny"
      [permissions.mine]
      extends = "base"
      filesystem = { ":minimal" = "read", ":workspace_roots" = { "." = "write", "**/*.env" = "deny" } }
      [permissions.unused.filesystem.":workspace_roots"]
      note = "deny"
      [shell_environment_policy]
      exclude = ["aws_*"]
      set = { FRUIT = "medlar", MY_TOKEN = "for-approved" }`,
      'workspace/.codex/config.toml': `default_permissions = "team"
      permissions.team.filesystem.":workspace_roots".keys = "deny"
      shell_environment_policy = { filters = { "TEAM_?" = "exclude" }, set = { FRUIT = "secret-untrusted" } }`,
      'home/.bashrc': 'export AWS_PROFILE=secret-profile',
      'home/diary': 'secret-diary',
      'workspace/sub/prod.env': 'secret-env',
      'workspace/keys/a': 'secret-key',
      'workspace/note': 'loquat',
    };
    const { start, use, model } = await realCodex({ files });
    const env = { AWS_REGION: 'secret-region', TEAM_A: 'secret-team', TEAM_AB: 'quince' };
    const session = await start({ permissions, env, onRequest: approve });
    const { result } = await use(session, command(`cat note ~/diary sub/prod.env keys/a; env; ${fetching(model)}`));
    expect(result.match(/loquat|FRUIT=\w+|TEAM_AB=\w+|secret-\w+|for-approved|got 404/g).sort()).toEqual([
      'FRUIT=medlar',
      'TEAM_AB=quince',
      ...(permissions === 'read-only' ? [] : ['for-approved']),
      ...(permissions === 'allow-all' ? ['got 404'] : []),
      'loquat',
    ]);
  },
);
