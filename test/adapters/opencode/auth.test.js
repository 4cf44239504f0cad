import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { realAgent, runTurn } from '../../support/real-agent.js';
import { startRelayed } from './relay.js';

const refusal = (code, words) => ({ code, retryable: false, message: expect.stringMatching(words) });
/** opencode's own catalogue, which has its free hosted models. */
const FULL_CATALOGUE = { OPENCODE_MODELS_PATH: undefined };
const UNSET = { auth: undefined, model: undefined };

test("a saved login is used by default, never wins over a key, and isn't changed by one", async () => {
  const agent = await realAgent('opencode', { script: () => 'Ok' });
  const { model, runtime } = agent;
  const { auth } = agent.options();
  const login = await startRelayed(agent, { auth: 'inherit' });
  await login.api('POST', '/credential', { integrationID: 'anthropic', value: { type: 'key', key: 'made-up-saved' } });
  await login.session.close();

  // Left to itself, opencode would choose a free hosted model here.
  const saved = await agent.start({ ...UNSET, env: FULL_CATALOGUE });
  await runTurn(saved);
  await saved.close();
  expect(model.requests).toMatchObject([{ credential: 'made-up-saved', model: expect.stringMatching(/^claude/) }]);

  const folder = join(agent.home, '.local/share/opencode');
  const contents = (prefix) =>
    readdirSync(folder).flatMap((name) => (name.startsWith(prefix) ? readFileSync(join(folder, name), 'latin1') : []));
  const before = contents('opencode.db');
  agent.write('home/.local/share/opencode/auth.json', { anthropic: { type: 'api', key: 'made-up-version-1' } });
  agent.write('home/.config/opencode/opencode.jsonc', {
    providers: {
      anthropic: { settings: { apiKey: 'made-up-settings' } },
      openai: { settings: { baseURL: model.url } },
    },
  });
  const keyed = await agent.start({ env: { ANTHROPIC_API_KEY: 'made-up-variable', OPENAI_API_KEY: 'made-up-other' } });
  await runTurn(keyed);
  expect(model.requests[1].credential).toBe(auth.apiKey);
  expect((await runTurn(keyed, 'Go', { model: 'openai/gpt-5' })).error).toMatchObject(
    refusal('billing_route', /model of anthropic/),
  );
  await keyed.close();
  expect(contents('opencode.db').join() === before.join()).toBe(true);
  expect(contents('reins.db').join()).not.toContain(auth.apiKey);

  const reopened = runtime.openSession(saved.id, { auth, model: 'anthropic/claude-haiku-4-5' });
  await expect(reopened).rejects.toMatchObject(refusal('billing_route', /saved login for anthropic/));
  expect(model.requests).toHaveLength(2);
}, 60_000);

test('a resume takes a new key, and the model of the session and not of its last turn', async () => {
  // With a comment and a trailing comma, as opencode allows.
  const env = { OPENCODE_CONFIG_CONTENT: '{ /* mine */ "model": "anthropic/claude-sonnet-4-5", }' };
  const agent = await realAgent('opencode', { script: () => 'Ok' });
  const first = await agent.start({ ...UNSET, env: { ...env, ANTHROPIC_API_KEY: 'made-up-first' } });
  await runTurn(first);
  await runTurn(first, 'Go', { model: 'anthropic/claude-haiku-4-5' });
  await first.close();
  const { env: changed } = agent.options({ env: { ANTHROPIC_API_KEY: 'made-up-second' } });
  await runTurn(await agent.runtime.openSession(first.id, { env: changed }));
  expect(agent.model.requests.map(({ model, credential }) => [model, credential])).toEqual([
    ['claude-sonnet-4-5', 'made-up-first'],
    ['claude-haiku-4-5', 'made-up-first'],
    ['claude-sonnet-4-5', 'made-up-second'],
  ]);
});

test('a start with no login takes no free hosted model, and inherits no marker of a parent opencode', async () => {
  const agent = await realAgent('opencode');
  const config = JSON.parse(agent.read('home/.config/opencode/opencode.json'));
  agent.write('home/.config/opencode/opencode.json', { plugins: config.plugins });
  for (const name of Object.keys(process.env)) if (name !== 'PATH') vi.stubEnv(name, undefined);
  for (const name of ['OPENCODE_SESSION_ID', 'COLORTERM']) vi.stubEnv(name, 'made-up');
  const { executable, launch } = agent.spy();
  await expect(agent.start({ ...UNSET, env: FULL_CATALOGUE, executable, inheritEnv: true })).rejects.toMatchObject(
    refusal('auth', /opencode auth login.*apiKey/),
  );
  expect([launch().env.OPENCODE_SESSION_ID, launch().env.COLORTERM]).toEqual([undefined, 'made-up']);
});

test.each([
  [{ auth: 'subscription' }, refusal('unsupported', /inherit/)],
  [{ auth: { oauthToken: 'made-up' } }, refusal('unsupported', /auth\.oauthToken/)],
  [{ model: undefined }, refusal('invalid_options', /which provider/)],
  [{ model: 'sonnet' }, refusal('invalid_options', /provider\/model/)],
  [{ env: { OPENCODE_CONFIG: 'a.json', OPENCODE_CONFIG_CONTENT: '{}' } }, refusal('invalid_options', /Merge/)],
])('%o is refused by name', async (options, expected) => {
  await expect((await realAgent('opencode')).start(options)).rejects.toMatchObject(expected);
});
