import { pi } from 'agent-reins';
import { expect, test, vi } from 'vitest';
import { call, realAgent, runTurn } from '../../support/real-agent.js';
import { amend, extension } from './support.js';

const AUTH = 'home/.pi/agent/auth.json';
const LOGIN = { type: 'oauth', access: 'made-up-access', refresh: 'made-up-refresh', expires: 4_102_444_800_000 };
const KEY = { type: 'api_key', key: 'made-up-saved-key' };

const SIGN_IN = {
  openai: 'chat-latest',
  'openai-codex': 'gpt-5.6-luna',
  'github-copilot': 'claude-fable-5.1',
  'google-ai-ultra': 'gemini-3.5-flash-lite',
  'kimi-coding': 'k3',
  meta: 'muse-ember-1.0',
  xai: 'grok-4.3',
};
const PLAN_KEY = {
  'opencode-go': 'claude-haiku-5-5',
  ...each(['', '-cn', '-individual', '-individual-cn'], 'qwen-token-plan', 'deepseek-v4-flash-0731'),
  ...each(['-ams', '-cn', '-sgp'], 'xiaomi-token-plan', 'mimo-v2.6-flash'),
};

function each(suffixes, prefix, value) {
  return Object.fromEntries(suffixes.map((suffix) => [prefix + suffix, value]));
}

/** No plan's service is reachable, so an extension takes each prompt that the guard lets through. */
function onPlan(agent, options) {
  const taker = extension(agent, (pi) => pi.on('input', () => ({ action: 'handled' })), 'outside/taker.mjs');
  const extensions = [taker, ...(options?.providerOptions?.extensions ?? [])];
  return agent.start({ auth: undefined, model: undefined, ...options, providerOptions: { extensions } });
}

const faultOf = async (session, model) => (await runTurn(session, 'Go', { model })).error;

test('each plan that the guard knows passes it, and a turn on any other login is refused', async () => {
  const logins = { ...each(Object.keys(SIGN_IN), '', LOGIN), ...each(Object.keys(PLAN_KEY), '', KEY) };
  const others = { anthropic: LOGIN, openrouter: LOGIN, zai: KEY };
  const agent = await realAgent('pi', { files: { [AUTH]: { ...logins, ...others } } });
  const session = await onPlan(agent, { model: 'xai/grok-4.3' });
  for (const [provider, id] of Object.entries({ ...SIGN_IN, ...PLAN_KEY })) {
    expect(await faultOf(session, `${provider}/${id}`)).toBeUndefined();
  }
  for (const model of ['anthropic/claude-haiku-4-5', 'openrouter/auto', 'zai/glm-5.3', 'scripted/main']) {
    expect(await faultOf(session, model)).toMatchObject({ code: 'billing_route', uncertain: false });
  }
  expect(await faultOf(session)).toBeUndefined();
  expect(JSON.parse(agent.read(AUTH))).toEqual({ ...logins, ...others });
});

test("a plan login needs no options, the host's keys do not reach it, and a change of login is noticed", async () => {
  const agent = await realAgent('pi', { files: { [AUTH]: { xai: LOGIN } } });
  const removed = ['ANTHROPIC_API_KEY', 'OPENAI_CUSTOM_HEADERS', 'XAI_API_KEY', 'PI_SESSION_FILE', 'PI_CODING_AGENT'];
  const env = { ...each(removed, '', 'made-up-inherited'), STRIPE_API_KEY: 'made-up-kept' };
  const { executable, launch } = agent.spy();
  // The real CLI inherits these made-up variables alone.
  for (const name of Object.keys(process.env)) vi.stubEnv(name, env[name]);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const session = await onPlan(agent, { executable, inheritEnv: true });
  expect(Object.keys(env).filter((name) => name in launch().env)).toEqual(['STRIPE_API_KEY']);
  expect(await faultOf(session)).toBeUndefined();

  agent.write(AUTH, { xai: KEY });
  expect(await faultOf(session)).toMatchObject({
    code: 'billing_route',
    message: expect.stringMatching(/API key and no plan login/),
  });
  agent.write(AUTH, {});
  expect(await faultOf(session)).toMatchObject({ code: 'auth', message: expect.stringMatching(/pi auth login xai/) });
});

test('a plan whose address, header or provider is redefined is refused, without showing the values', async () => {
  const agent = await realAgent('pi', { files: { [AUTH]: each(Object.keys(SIGN_IN), '', LOGIN) } });
  const headers = { authorization: 'Bearer made-up-header-key' };
  amend(agent, 'models.json', ({ providers }) =>
    Object.assign(providers, {
      meta: { baseUrl: agent.model.url },
      'kimi-coding': { headers },
      openai: { modelOverrides: { 'chat-latest': { headers } } },
      xai: { headers: { 'x-team': 'harmless' } },
    }),
  );
  const redefining = extension(agent, (pi) => pi.registerProvider('openai-codex', { headers: { 'x-team': 'a' } }));
  const session = await onPlan(agent, { model: 'xai/grok-4.3', providerOptions: { extensions: [redefining] } });
  const causes = { meta: /baseUrl/, 'kimi-coding': /header/, openai: /header/, 'openai-codex': /extension redefines/ };
  for (const [provider, cause] of Object.entries(causes)) {
    const { code, message } = await faultOf(session, `${provider}/${SIGN_IN[provider]}`);
    expect([code, message]).toEqual(['billing_route', expect.stringMatching(cause)]);
    expect(message).toContain('auth: { apiKey }');
    expect(message).not.toContain('made-up');
  }
  expect(agent.model.requests).toEqual([]);
});

test.each([
  ["Anthropic's login, which is billed by the token,", { anthropic: LOGIN }, 'billing_route', /"anthropic"/],
  ['a Pi that is logged out', {}, 'auth', /pi auth login.*apiKey/],
])('%s fails the start', async (_name, logins, code, message) => {
  const agent = await realAgent('pi', { files: { [AUTH]: logins } });
  await expect(onPlan(agent)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
});

test("the caller's key outranks every other, is saved nowhere, and goes to no other provider", async () => {
  const apiKey = '!made-up-$HOME-caller';
  const agent = await realAgent('pi', {
    files: { [AUTH]: { anthropic: LOGIN } },
    script: [call('bash', { command: 'env; cat /proc/$PPID/environ; grep -rh caller ~/.pi' }), 'Done'],
  });
  amend(agent, 'models.json', ({ providers }) => {
    providers.anthropic = { baseUrl: agent.model.url, apiKey: 'made-up-configured' };
  });
  const session = await agent.start({
    auth: { apiKey },
    model: 'anthropic/claude-haiku-4-5',
    permissions: 'allow-all',
    env: { ANTHROPIC_API_KEY: 'made-up-variable' },
  });
  expect(await faultOf(session, 'scripted/main')).toMatchObject({ code: 'billing_route' });
  expect((await runTurn(session)).text).toBe('Done');
  const [first, second] = agent.model.requests;
  expect([first.credential, second.credential]).toEqual([apiKey, apiKey]);
  expect(second.toolResults[0].text).toContain('PI_CODING_AGENT_DIR');
  expect(JSON.stringify(second.body)).not.toContain(apiKey);
  expect(JSON.parse(agent.read(AUTH))).toEqual({ anthropic: LOGIN });
});

test("a configured header may not replace the caller's key, but 'inherit' takes whatever is set up", async () => {
  const agent = await realAgent('pi', { script: ['Done'] });
  amend(agent, 'models.json', ({ providers }) => {
    Object.assign(providers.scripted, { apiKey: '$ANTHROPIC_API_KEY', headers: { 'x-api-key': '$ANTHROPIC_API_KEY' } });
  });
  const env = { ANTHROPIC_API_KEY: 'made-up-variable' };
  await expect(agent.start({ env })).rejects.toMatchObject({ code: 'billing_route' });
  await runTurn(await agent.start({ auth: 'inherit', env }));
  expect(agent.model.requests.map(({ credential }) => credential)).toEqual(['made-up-variable']);
});

test.each([
  [{ auth: { oauthToken: 'made-up-token' } }, 'unsupported', /auth.oauthToken/],
  [{ auth: { credential: {} } }, 'unsupported', /auth.credential/],
  [{ auth: 'subscription', env: { GROQ_API_KEY: 'made-up' } }, 'billing_route', /sets GROQ_API_KEY/],
  [{ model: undefined }, 'invalid_options', /which one auth.apiKey is for/],
  [{ model: 'main' }, 'invalid_options', /which one auth.apiKey is for/],
])('%o is refused before Pi starts', async (options, code, message) => {
  const agent = await realAgent('pi');
  await expect(agent.start({ ...options, executable: 'no-such-pi' })).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
});

test('pi() declares an agent of its kind', () => {
  expect(pi({ providerOptions: { thinking: 'high' } }).kind).toBe('pi');
});
