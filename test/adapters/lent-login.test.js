import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { realAgent, runTurn } from '../support/real-agent.js';

// A vendor takes each refresh token once, so an agent that renewed its copy would log the user out.
const REFRESH = 'made-up-refresh-token';
const [PAST, FUTURE] = [1_000_000_000_000, 4_102_444_800_000];
const OWN_HOME = { HOME: undefined };

test('Codex cannot spend the refresh token of a login that has run out', async () => {
  const bodies = [];
  const vendor = createServer(async (request, response) => {
    bodies.push(await text(request));
    response.writeHead(401).end('{}');
  }).listen(0, '127.0.0.1');
  onTestFinished(() => vendor.close().closeAllConnections());
  await once(vendor, 'listening');
  const url = `http://127.0.0.1:${vendor.address().port}`;
  const claims = { exp: PAST / 1000, 'https://api.openai.com/auth': { chatgpt_plan_type: 'plus' } };
  const token = `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.made-up`;
  const tokens = { id_token: token, access_token: token, refresh_token: REFRESH, account_id: 'acct-1' };
  const { start, write } = await realAgent('codex', { refusedHosts: ['chatgpt.com:443', 'api.openai.com:443'] });
  const session = await start({
    auth: 'inherit',
    copyLogin: { file: write('login', { auth_mode: 'chatgpt', last_refresh: new Date(PAST), tokens }) },
    seed: { '.codex/config.toml': `openai_base_url = "${url}/v1"\nchatgpt_base_url = "${url}/backend-api"\n` },
    env: { ...OWN_HOME, OPENAI_BASE_URL: undefined, CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${url}/token` },
  });
  const { error } = await runTurn(session);
  expect(bodies.filter((body) => body.includes(REFRESH))).toEqual([]);
  expect(error).toMatchObject({ code: 'auth', message: expect.stringContaining('codex login') });
});

test('Claude Code works on a lent login, and does not try to renew one that has run out', async () => {
  const { start, write, model } = await realAgent('claude', { refusedHosts: ['api.anthropic.com:443'] });
  const accessToken = 'sk-ant-oat01-made-up-login';
  const turnOn = async (expiresAt) => {
    const scopes = ['user:inference', 'user:profile'];
    const claudeAiOauth = { accessToken, refreshToken: REFRESH, expiresAt, scopes, subscriptionType: 'max' };
    const copyLogin = { file: write('login', { claudeAiOauth }) };
    return runTurn(await start({ auth: 'inherit', copyLogin, env: OWN_HOME }));
  };
  model.add('Done.');
  expect([(await turnOn(FUTURE)).text, model.requests[0].credential]).toEqual(['Done.', accessToken]);
  model.add(...Array(3).fill({ error: { kind: 'auth' } }));
  expect((await turnOn(PAST)).error).toMatchObject({ code: 'auth' });
  expect(model.outsideAttempts.filter((attempt) => !attempt.includes('api.anthropic.com'))).toEqual([]);
});

test('Claude Code is lent the login from the folder where it keeps its secrets', async () => {
  const { start, write, root, model } = await realAgent('claude', { refusedHosts: ['api.anthropic.com:443'] });
  onTestFinished(() => vi.unstubAllEnvs());
  for (const variable of ['CLAUDE_CONFIG_DIR', 'CLAUDE_SECURESTORAGE_CONFIG_DIR']) {
    const claudeAiOauth = { accessToken: `sk-ant-oat01-${variable}`, expiresAt: FUTURE, scopes: ['user:inference'] };
    write(`${variable}/.credentials.json`, { claudeAiOauth });
    vi.stubEnv(variable, join(root, variable));
  }
  model.add('Done.');
  await runTurn(await start({ auth: 'inherit', copyLogin: true, env: OWN_HOME }));
  expect(model.requests[0].credential).toBe('sk-ant-oat01-CLAUDE_SECURESTORAGE_CONFIG_DIR');
});

test('Pi starts on a lent plan, and is left only the refresh tokens that can be used again', async () => {
  const { start, write, spy } = await realAgent('pi');
  const login = { type: 'oauth', access: 'made-up-access', refresh: REFRESH, expires: FUTURE };
  const copyLogin = { file: write('login', { xai: login, 'github-copilot': login }) };
  const { executable, launch } = spy();
  await start({ auth: undefined, model: 'xai/grok-4.3', copyLogin, env: OWN_HOME, executable });
  const copy = JSON.parse(readFileSync(join(launch().env.HOME, '.pi/agent/auth.json'), 'utf8'));
  expect(copy).toEqual({ xai: { ...login, refresh: '' }, 'github-copilot': login });
});
