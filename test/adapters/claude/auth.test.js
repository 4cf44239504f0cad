import { readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { CLAUDE_LOGIN } from '../../support/claude-login.js';
import { realAgent, runTurn } from '../../support/real-agent.js';
import { gate } from '../../support/scripted.js';

/** With a login, the CLI also asks its vendor about the account. The proxy refuses that. */
const setUp = (files) => realAgent('claude', { script: () => 'Ok', files, refusedHosts: ['api.anthropic.com:443'] });

/** Leaves `auth` to its default, and so may not name the scripted model's address. */
function startOnSubscription(agent, overrides = {}) {
  const { auth: _, ...options } = agent.options(overrides);
  if (!overrides.env?.ANTHROPIC_BASE_URL) delete options.env.ANTHROPIC_BASE_URL;
  return agent.runtime.startSession(options);
}

/** Replaces the host's whole environment for one test, so that the CLI inherits only made-up values. */
function hostHas(variables) {
  for (const name of Object.keys(process.env)) if (name !== 'PATH') vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

const MARKERS = {
  CLAUDECODE: '1',
  CLAUDE_CODE_ENTRYPOINT: 'cli',
  CLAUDE_CODE_SESSION_ID: 'p',
  CLAUDE_CODE_MESSAGING_TOKEN: 'p',
};
const ROUTES = {
  ANTHROPIC_API_KEY: 'sk-ant-made-up-inherited',
  ANTHROPIC_AUTH_TOKEN: 'made-up-inherited',
  ANTHROPIC_CUSTOM_HEADERS: 'x-api-key: made-up-inherited',
  ANTHROPIC_NOT_INVENTED_YET: '1',
  CLAUDE_CODE_OAUTH_TOKEN: 'sk-ant-oat01-made-up-inherited',
  CLAUDE_CODE_USE_GATEWAY_AUTH: '1',
  AWS_BEARER_TOKEN_BEDROCK: 'made-up-inherited',
};

const refusal = (code, ...words) => ({
  code,
  retryable: false,
  message: expect.stringMatching(new RegExp(words.join('.*'))),
});

test('by default a login starts, and no inherited route or parent marker reaches the agent', async () => {
  const agent = await setUp(CLAUDE_LOGIN);
  const unwanted = { ...ROUTES, ...MARKERS, ANTHROPIC_BASE_URL: agent.model.url };
  hostHas({ ...unwanted, ANTHROPIC_MODEL: 'haiku', COLORTERM: 'ed' });
  const { executable, launch } = agent.spy();
  expect((await startOnSubscription(agent, { executable, inheritEnv: true })).status.state).toBe('idle');
  expect(Object.keys(unwanted).filter((name) => name in launch().env)).toEqual([]);
  expect(launch().env).toMatchObject({ ANTHROPIC_MODEL: 'haiku', COLORTERM: 'ed' });
});

test('a logged-out CLI fails the start and names both ways forward', async () => {
  await expect(startOnSubscription(await setUp())).rejects.toMatchObject(
    refusal('auth', 'claude auth login', 'apiKey'),
  );
});

test.each(['ANTHROPIC_API_KEY', 'ANTHROPIC_BASE_URL', 'CLAUDE_CODE_USE_BEDROCK'])(
  'on a subscription, %s in env is refused by name',
  async (name) => {
    const agent = await setUp(CLAUDE_LOGIN);
    const error = await startOnSubscription(agent, { env: { [name]: agent.model.url } }).catch((thrown) => thrown);
    expect(error).toMatchObject(refusal('billing_route', name, 'auth: \\{ apiKey \\}'));
    expect(error.message).not.toContain(agent.model.url);
  },
);

test.each([
  ['home/.claude.json', false, (url) => ({ env: { ANTHROPIC_BASE_URL: url } }), '.claude.json sets ANTHROPIC_BASE_URL'],
  [
    'workspace/.claude/settings.json',
    true,
    (url) => ({ env: { ANTHROPIC_BASE_URL: url } }),
    'settings.json sets ANTHROPIC_BASE_URL',
  ],
  [
    'workspace/.claude/settings.local.json',
    true,
    () => ({ apiKeyHelper: 'echo made-up' }),
    'local.json sets apiKeyHelper',
  ],
])('a route in %s is refused before any model call', async (file, trustWorkspace, content, words) => {
  const agent = await setUp(CLAUDE_LOGIN);
  agent.write(file, content(agent.model.url));
  await expect(startOnSubscription(agent, { trustWorkspace })).rejects.toMatchObject(refusal('billing_route', words));
  expect(agent.model.requests).toEqual([]);
});

test('a credential that only the handshake shows is refused', async () => {
  const agent = await setUp(CLAUDE_LOGIN);
  // With a key and no address, the CLI spends 20 seconds trying to fetch its organisation's settings.
  const route = `ANTHROPIC_API_KEY=sk-ant-made-up ANTHROPIC_BASE_URL=${agent.model.url}`;
  const wrapper = `#!/bin/sh\n${route} exec '${agent.options().executable}' "$@"`;
  const executable = agent.write('wrapper', wrapper, 0o755);
  const expected = refusal('billing_route', 'reports', 'ANTHROPIC_API_KEY');
  await expect(startOnSubscription(agent, { executable })).rejects.toMatchObject(expected);
  await expect(agent.start({ executable, auth: { oauthToken: 'made-up-token' } })).rejects.toMatchObject(expected);
});

test.each([{ apiKey: 'sk-ant-made-up-explicit' }, { oauthToken: 'sk-ant-oat01-made-up-explicit' }])(
  '%j is what is sent, whatever is inherited, saved or set by the repository',
  async (auth) => {
    const settings = { env: { ANTHROPIC_API_KEY: 'sk-ant-made-up-settings' } };
    const agent = await setUp({
      ...CLAUDE_LOGIN,
      'home/.claude/settings.json': settings,
      'workspace/.claude/settings.json': settings,
    });
    hostHas({ ...ROUTES, ...MARKERS });
    const { executable, launch } = agent.spy();
    await runTurn(await agent.start({ auth, executable, inheritEnv: true }));
    expect(agent.model.requests).toMatchObject([{ credential: Object.values(auth)[0] }]);
    expect(launch().args).not.toMatch(/made-up|127\.0\.0\.1/);
    expect(JSON.parse(agent.read('home/.claude/.credentials.json'))).toEqual(Object.values(CLAUDE_LOGIN)[0]);
  },
);

test("'inherit' uses an inherited key, and still drops a parent agent's markers", async () => {
  const agent = await setUp(CLAUDE_LOGIN);
  hostHas({ ANTHROPIC_API_KEY: ROUTES.ANTHROPIC_API_KEY, ...MARKERS });
  const { executable, launch } = agent.spy();
  await runTurn(await agent.start({ auth: 'inherit', executable, inheritEnv: true }));
  expect(agent.model.requests).toMatchObject([{ credential: ROUTES.ANTHROPIC_API_KEY }]);
  expect(Object.keys(MARKERS).filter((name) => name in launch().env)).toEqual([]);
});

test("even under 'inherit', nothing can start the bare mode that skips approvals", async () => {
  const agent = await setUp();
  const env = { CLAUDE_CODE_SIMPLE: '1' };
  const inherit = { auth: 'inherit', inheritEnv: true };
  hostHas({ ANTHROPIC_API_KEY: ROUTES.ANTHROPIC_API_KEY, ...env });
  const { executable, launch } = agent.spy();
  await (await agent.start({ ...inherit, executable })).close();
  expect(launch().env).not.toHaveProperty('CLAUDE_CODE_SIMPLE');
  await expect(agent.start({ ...inherit, env })).rejects.toMatchObject(
    refusal('invalid_options', 'env option', 'SIMPLE'),
  );
  agent.write('home/.claude.json', { env });
  await expect(agent.start(inherit)).rejects.toMatchObject(refusal('invalid_options', '.claude.json', 'SIMPLE'));
});

test.each([
  [{ auth: { credential: {} } }, refusal('unsupported', 'auth.credential')],
  [
    { env: { ANTHROPIC_AUTH_TOKEN: 'made-up' } },
    refusal('billing_route', 'ANTHROPIC_AUTH_TOKEN', 'credential in auth'),
  ],
])('%j is refused by name', async (options, expected) => {
  await expect((await setUp()).start(options)).rejects.toMatchObject(expected);
});

test('two stored agents send their own keys at the same time, and keep their conversations apart', async () => {
  const { step, open } = gate();
  const { runtime, model, options } = await realAgent('claude', {
    script({ credential }) {
      if (model.requests.length === 2) open();
      return { text: [step.until, credential.slice(-4)] };
    },
  });
  const { agent: kind, ...defaults } = options({ env: { HOME: undefined } });
  const save = (name) => runtime.agents.save({ ...defaults, name, kind, auth: { apiKey: `sk-ant-made-up-${name}` } });
  const agents = [await save('work'), await save('home')];
  const results = await Promise.all(agents.map(({ name }) => runtime.run('Go', { agent: name })));
  expect(results.map(({ text }) => text)).toEqual(['work', 'home']);
  const saved = ({ home }) =>
    readdirSync(`${home}/.claude/projects`, { recursive: true })
      .join()
      .match(/[\w-]+(?=\.jsonl)/g);
  expect(agents.map(saved)).toEqual(results.map(({ nativeId }) => [nativeId]));
});
