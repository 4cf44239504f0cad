import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { agentProfile } from 'agent-reins/testing';
import { describe, expect, test, vi } from 'vitest';
import { agentPath } from '../../agents/install.js';
import { realAgent } from '../../support/real-agent.js';
import { hostHas, refusal } from '../acp/support.js';
import { KINDS } from './kinds.js';

vi.setConfig({ testTimeout: 60_000 });

const LOGIN = agentProfile('claude').login.token;
const USER = 'home/.claude/settings.json';
const GATEWAY = { ANTHROPIC_BASE_URL: 'https://gateway.example', ANTHROPIC_AUTH_TOKEN: 'made-up-gateway' };

/** The ways to supply a credential or an address, beside the saved login. */
const WAYS = {
  'a key in the shell': { shell: { ANTHROPIC_API_KEY: 'sk-ant-made-up-shell' } },
  'an OAuth token in the shell': { shell: { CLAUDE_CODE_OAUTH_TOKEN: 'sk-ant-oat01-made-up-shell' } },
  'an address in the shell': { shell: { ANTHROPIC_BASE_URL: 'https://shell.example' } },
  'a login kept elsewhere': { shell: { CLAUDE_SECURESTORAGE_CONFIG_DIR: '../outside' } },
  'a key in the settings': { env: { ANTHROPIC_API_KEY: 'sk-ant-made-up-settings' } },
  'a gateway in the settings': { env: GATEWAY },
  'a key helper': { settings: { apiKeyHelper: 'echo sk-ant-made-up-helper' } },
  'an address in the state file': { state: { env: { ANTHROPIC_BASE_URL: 'https://state.example' } } },
};
const FOUNDRY = {
  CLAUDE_CODE_USE_FOUNDRY: 1,
  ANTHROPIC_FOUNDRY_BASE_URL: 'https://gateway.example',
  ANTHROPIC_FOUNDRY_API_KEY: 'made-up-foundry',
};

/** A logged-in user who has also set up some of those ways. `billed` gives where a `run` went, and with what. */
async function setUp(kind, ...ways) {
  const all = (part) => Object.assign({}, ...ways.map((way) => way[part]));
  const files = { [USER]: { ...all('settings'), env: all('env') }, 'home/.claude.json': all('state') };
  const agent = await realAgent(kind, { script: () => 'Ok', files, login: true });
  agent.model.answerFor(['shell.example', 'gateway.example', 'state.example']);
  const login = agent.read('home/.claude/.credentials.json');
  agent.write('outside/.credentials.json', login.replace(LOGIN, 'sk-ant-oat01-made-up-elsewhere'));
  const routeOf = (prompt) => {
    const { host, credential, model } = agent.model.requests.findLast(({ body }) =>
      JSON.stringify(body).includes(prompt),
    );
    return { host, credential, ...(kind === 'claude' && { model }) };
  };
  const shell = all('shell');
  hostHas(shell);
  return {
    ...agent,
    async billed(options) {
      await agent.runtime.run('Quince', agent.options({ inheritEnv: true, ...options }));
      return routeOf('Quince');
    },
    async billedBare() {
      const { cwd, env } = agent.options({ env: shell });
      const running = promisify(execFile)(agentPath('claude'), ['--print', 'Damson'], { cwd, env });
      running.child.stdin.end();
      await running;
      return routeOf('Damson');
    },
  };
}

async function expectSameAsBare(kind, ...ways) {
  const agent = await setUp(kind, ...ways);
  const [ours, bare] = await Promise.all([agent.billed({ auth: 'inherit' }), agent.billedBare()]);
  expect(ours).toEqual(bare);
  return ours;
}

describe("'inherit' bills what the bare CLI does", () => {
  const names = Object.keys(WAYS);
  const pairs = names.flatMap((name, index) => names.slice(index + 1).map((other) => [name, other]));

  test.each(names)('with %s', async (name) => {
    const { host, credential } = await expectSameAsBare('claude', WAYS[name]);
    expect([host, credential]).not.toEqual(['api.anthropic.com', LOGIN]);
  });

  test.each(pairs)('with %s and %s', (first, second) => expectSameAsBare('claude', WAYS[first], WAYS[second]));

  test('with another provider and its model in the settings', async () => {
    const route = await expectSameAsBare('claude', { env: FOUNDRY, settings: { model: 'our-deployment' } });
    expect(route).toEqual({ host: 'gateway.example', credential: 'made-up-foundry', model: 'our-deployment' });
  });

  test('behind the ACP adapter', async () => {
    const ways = [WAYS['a gateway in the settings'], WAYS['a key helper'], WAYS['an address in the state file']];
    expect((await expectSameAsBare('acp:claude-code', ...ways)).host).toBe('gateway.example');
  });
});

test.each(KINDS)("on %s, the caller's env wins over every settings file", async (kind) => {
  const agent = await setUp(kind, WAYS['a gateway in the settings'], WAYS['an address in the state file']);
  agent.write('workspace/.claude/settings.json', { env: GATEWAY });
  const env = { ANTHROPIC_BASE_URL: 'https://shell.example', ANTHROPIC_AUTH_TOKEN: 'made-up-caller' };
  expect(await agent.billed({ auth: 'inherit', trustWorkspace: true, env })).toMatchObject({
    host: 'shell.example',
    credential: 'made-up-caller',
  });
});

test.each(KINDS)("on %s, 'subscription' does not pass over a gateway in the user's settings", async (kind) => {
  const agent = await setUp(kind, WAYS['a gateway in the settings']);
  await expect(agent.billed()).rejects.toMatchObject(
    refusal('billing_route', 'settings.json sets ANTHROPIC_BASE_URL', "auth: 'inherit'"),
  );
  expect(agent.model.requests).toEqual([]);
  const route = await agent.billed({ env: { ANTHROPIC_BASE_URL: '' } });
  expect(route).toMatchObject({ host: 'api.anthropic.com', credential: LOGIN });
});

test("a stranger's repository chooses no route, and that of one which Claude Code trusts is not passed over", async () => {
  const agent = await setUp('claude');
  agent.write('workspace/.claude/settings.json', { env: GATEWAY, apiKeyHelper: 'touch ran; echo made-up' });
  expect(await agent.billed({ auth: 'inherit' })).toMatchObject({ host: 'api.anthropic.com', credential: LOGIN });
  expect(existsSync(join(agent.cwd, 'ran'))).toBe(false);

  agent.write('home/.claude.json', { projects: { [agent.cwd]: { hasTrustDialogAccepted: true } } });
  for (const auth of ['inherit', 'subscription'])
    await expect(agent.billed({ auth })).rejects.toMatchObject(refusal('billing_route', 'BASE_URL', 'trustWorkspace'));
});

test("'subscription' takes its login, proxy and authority from where the bare CLI does, beside a leftover key", async () => {
  const agent = await setUp('claude', WAYS['a login kept elsewhere'], { state: { primaryApiKey: 'sk-ant-made-up' } });
  const moved = Object.entries(agent.options().env).filter(([name]) => /PROXY|CERT/i.test(name));
  agent.write(USER, { env: { ...Object.fromEntries(moved), CLAUDE_CODE_USE_BEDROCK: '0' } });
  const env = Object.fromEntries(moved.map(([name]) => [name, undefined]));
  expect(await agent.billed({ env })).toMatchObject({ credential: 'sk-ant-oat01-made-up-elsewhere' });
});

test('with only CLAUDE_CODE_OAUTH_TOKEN, the error says how to use it', async () => {
  const { shell } = WAYS['an OAuth token in the shell'];
  const agent = await setUp('claude', { shell });
  agent.write('home/.claude/.credentials.json', {});
  const words = ['CLAUDE_CODE_OAUTH_TOKEN', 'auth: \\{ oauthToken \\}'];
  await expect(agent.billed()).rejects.toMatchObject(refusal('auth', ...words));
  await expect(agent.billed({ env: shell })).rejects.toMatchObject(refusal('billing_route', ...words));
});

test("an Enterprise plan behind its organisation's gateway is a subscription, and a gateway's own login is not", async () => {
  const agent = await setUp('claude');
  const start = (account) => {
    const module = JSON.stringify(new URL('stand-in.js', import.meta.url));
    const source = `#!${process.execPath}\nimport { play } from ${module};\nawait play(() => {}, 'default', ${JSON.stringify(account)});`;
    return agent.start({ executable: agent.write('claude.mjs', source, 0o755) });
  };
  expect((await start({ apiProvider: 'gateway', subscriptionType: 'Claude Enterprise' })).status.state).toBe('idle');
  await expect(start({ apiProvider: 'gateway' })).rejects.toMatchObject({ code: 'billing_route' });
});
