import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { runTurn } from '../../support/real-agent.js';
import { hostHas, realCodex, sandboxed } from './support.js';

const claims = { chatgpt_plan_type: 'plus', chatgpt_account_id: 'acct-1', chatgpt_user_id: 'user-1' };
const payload = { email: 'dev@example.test', exp: 4102444800, 'https://api.openai.com/auth': claims };
const token = `e30.${Buffer.from(JSON.stringify(payload)).toString('base64url')}.made-up`;
const tokens = { id_token: token, access_token: token, refresh_token: 'made-up', account_id: 'acct-1' };
const PLAN = { auth_mode: 'chatgpt', last_refresh: new Date().toISOString(), tokens };
const KEY = { auth_mode: 'apikey', OPENAI_API_KEY: 'sk-made-up-saved' };
const LOGIN = 'home/.codex/auth.json';
const SUBSCRIPTION = { auth: undefined, env: { OPENAI_BASE_URL: undefined } };

/** With a plan login Codex looks for its models, and the scripted model's proxy refuses that. */
const loggedIn = (login, files) =>
  realCodex({ files: { [LOGIN]: login, ...files }, refusedHosts: ['chatgpt.com:443', 'api.openai.com:443'] });

test("by default a plan login starts, without the host's keys, addresses or a parent's markers", async () => {
  const { start, spy, read, model } = await loggedIn(PLAN);
  const removed = [
    'OPENAI_API_KEY',
    'OPENAI_BASE_URL',
    'CODEX_API_KEY',
    'CODEX_ACCESS_TOKEN',
    'OPENAI_FEDERATION_RULE_ID',
    'CODEX_REFRESH_TOKEN_URL_OVERRIDE',
    'CODEX_THREAD_ID',
    'CODEX_SANDBOX_NETWORK_DISABLED',
  ];
  hostHas(Object.fromEntries([...removed, 'KEPT'].map((name) => [name, model.url])));
  const { executable, launch } = spy();
  const session = await start({ ...SUBSCRIPTION, inheritEnv: true, executable });
  expect([...removed, 'KEPT'].filter((name) => name in launch().env)).toEqual(['KEPT']);
  await session.close();
  expect([JSON.parse(read(LOGIN)), model.requests]).toEqual([PLAN, []]);
});

test('the guard refuses each login and setting that would not bill the plan', async () => {
  const { start, write, model } = await loggedIn(PLAN);
  const refused = (code, words, options = SUBSCRIPTION) =>
    expect(start(options)).rejects.toMatchObject({
      code,
      message: expect.stringMatching(new RegExp(`${words}.*auth: \\{ apiKey`)),
    });
  await refused('billing_route', 'CODEX_ACCESS_TOKEN', { ...SUBSCRIPTION, env: { CODEX_ACCESS_TOKEN: 'made-up' } });
  for (const [name, settings] of Object.entries({
    openai_base_url: `"${model.url}/v1"`,
    chatgpt_base_url: `"${model.url}/backend-api"`,
    model_provider: `"own"\n[model_providers.own]\nname = "own"\nbase_url = "${model.url}/v1"\nrequires_openai_auth = true`,
  })) {
    write('home/.codex/config.toml', `${name} = ${settings}\n`);
    await refused('billing_route', name);
  }
  write('home/.codex/config.toml', 'forced_login_method = "api"\n');
  await refused('auth', 'not logged in');
  write('home/.codex/config.toml', '');
  for (const login of [KEY, { ...PLAN, auth_mode: undefined, OPENAI_API_KEY: KEY.OPENAI_API_KEY }]) {
    write(LOGIN, login);
    await refused('billing_route', 'apikey');
  }
  expect(model.requests).toEqual([]);
});

test('a logged-out Codex fails at the start', async () => {
  const { start } = await realCodex();
  for (const auth of ['subscription', 'inherit'])
    await expect(start({ ...SUBSCRIPTION, auth })).rejects.toMatchObject({
      code: 'auth',
      message: expect.stringContaining('codex login'),
    });
});

test("a caller's key outranks a saved login, and reaches no command and no file", async () => {
  const { start, use, read, root, model } = await realCodex({ files: { [LOGIN]: PLAN } });
  const apiKey = 'sk-made-up-by-the-caller';
  hostHas({ WHERE_THE_HOST_KEEPS_IT: apiKey });
  const session = await start({ auth: { apiKey }, inheritEnv: true, permissions: 'allow-all' });
  const { result } = await use(
    session,
    sandboxed('env; cat /proc/$PPID/environ /proc/$PPID/cmdline; grep -rh sk-made ~'),
  );
  await session.close();
  expect(model.requests.map((request) => request.credential)).toEqual([apiKey, apiKey]);
  expect([result.includes('PATH='), result.includes(apiKey), JSON.parse(read(LOGIN))]).toEqual([true, false, PLAN]);
  expect(spawnSync('grep', ['-rl', apiKey, root], { encoding: 'utf8' })).toMatchObject({ status: 1, stdout: '' });
});

test("under 'inherit', a thread that began on a key goes on with the saved login once the key is gone", async () => {
  const { start, runtime, write, model } = await realCodex({ files: { [LOGIN]: KEY } });
  write('home/.codex/config.toml', `openai_base_url = "${model.url}/v1"\n`);
  const first = await start({
    auth: 'inherit',
    env: { CODEX_API_KEY: 'sk-made-up-in-env', OPENAI_BASE_URL: undefined },
  });
  await runTurn(first);
  await first.close();
  await runTurn(await runtime.openSession(first.id, { env: { CODEX_API_KEY: '' } }));
  expect(model.requests.map((request) => request.credential)).toEqual(['sk-made-up-in-env', KEY.OPENAI_API_KEY]);
  await expect(start({ env: { OPENAI_BASE_URL: undefined } })).rejects.toMatchObject({ code: 'billing_route' });
});

test('a turn runs on a plan login, and reports its limits', async () => {
  const { start, write, model } = await realCodex({ files: { [LOGIN]: PLAN } });
  const addresses = `openai_base_url = "${model.url}/v1"\nchatgpt_base_url = "${model.url}/backend-api"`;
  write('home/.codex/config.toml', `${addresses}\n[features]\nenable_request_compression = false\n`);
  model.add({
    text: 'Done.',
    headers: { 'x-codex-primary-used-percent': '40', 'x-codex-primary-reset-at': '4102444800' },
  });
  const { all, error } = await runTurn(await start({ ...SUBSCRIPTION, auth: 'inherit' }));
  expect([error, model.requests[0]?.credential]).toEqual([undefined, token]);
  expect(all('rate_limit')).toEqual([{ status: 'allowed', utilization: 0.4, resetsAt: 4_102_444_800_000 }]);
});

test('a token, a credential and a second key are refused before anything starts', async () => {
  const { start } = await realCodex();
  for (const auth of [{ oauthToken: 'made-up' }, { credential: {} }])
    await expect(start({ auth })).rejects.toMatchObject({ code: 'unsupported' });
  await expect(start({ env: { CODEX_API_KEY: 'made-up' } })).rejects.toMatchObject({ code: 'billing_route' });
});
