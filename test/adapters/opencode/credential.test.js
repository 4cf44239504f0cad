import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { expect, onTestFinished, test } from 'vitest';
import { call, realAgent, runTurn } from '../../support/real-agent.js';

const key = (secret, more) => ({ integrationID: 'anthropic', value: { type: 'key', key: secret, ...more } });
const login = (access, more) => ({
  integrationID: 'anthropic',
  value: { type: 'oauth', methodID: 'made-up-method', access, refresh: `${access}-refresh`, expires: 4e12, ...more },
});

/** The files under a folder that hold a text. */
const holding = (folder, text) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(text))
    .map(({ name }) => name);

test.each([
  ['key', key('made-up-secret')],
  ['key with metadata, as text', JSON.stringify(key('made-up-secret', { metadata: { region: 'somewhere' } }))],
  ['login, as exported', [login('made-up-unused'), { id: 'cred_1', active: true, ...login('made-up-secret') }]],
])('a %s is what the model gets, is redacted, and is in no file or environment', async (_, credential) => {
  const look = call('shell', { command: "env; tr '\\0' '\\n' < /proc/$PPID/environ; echo Looked" });
  const agent = await realAgent('opencode', { script: [look, 'Ok', 'anthropic has made-up-secret'] });
  const env = { ANTHROPIC_API_KEY: 'made-up-variable' };
  const session = await agent.start({ auth: { credential }, env, permissions: 'allow-all' });
  await runTurn(session);
  const { requests } = agent.model;
  expect(requests.map((request) => request.credential)).toEqual(['made-up-secret', 'made-up-secret']);
  expect(requests[1].toolResults[0].text).toContain('Looked');
  expect(JSON.stringify(requests[1].body)).not.toContain('made-up-secret');
  await session.close();
  expect(holding(agent.root, 'made-up-secret')).toEqual([]);
  const { text } = await runTurn(await agent.runtime.openSession(session.id));
  expect(text).toBe('anthropic has [redacted]');
});

test("sessions that share a stored agent's home take its new login with their next prompt", async () => {
  const agent = await realAgent('opencode', { script: () => 'Ok' });
  const runtime = await createRuntime({ store: join(agent.root, 'agents.db'), sealKey: 'a'.repeat(64) });
  onTestFinished(() => runtime.close());
  const { agent: kind, model: _, ...defaults } = agent.options({ auth: { credential: login('made-up-first') } });
  await runtime.agents.save({ ...defaults, name: 'work', kind });
  const first = await runtime.startSession({ agent: 'work' });
  await runTurn(first);
  await runtime.agents.update('work', { auth: { credential: login('made-up-second') } });
  const second = await runtime.startSession({ agent: 'work' });
  for (const session of [second, first]) await runTurn(session);
  expect(agent.model.requests.map(({ credential }) => credential)).toEqual([
    'made-up-first',
    'made-up-second',
    'made-up-second',
  ]);
  await runtime.close();
  expect([holding(agent.root, 'made-up-first'), holding(agent.root, 'made-up-second')]).toEqual([[], []]);
});

test("a ChatGPT login goes to the plan's address from the first call on", async () => {
  const agent = await realAgent('opencode', { script: ['Ok'] });
  const authority = agent.write('authority.pem', agent.model.answerFor(['chatgpt.com']));
  agent.write('home/.config/opencode/opencode.jsonc', {
    providers: { openai: { settings: { transport: 'http', encoding: 'identity' } } },
  });
  const credential = { ...login('made-up-secret', { methodID: 'chatgpt-browser' }), integrationID: 'openai' };
  const env = { OPENCODE_MODELS_PATH: undefined, NODE_EXTRA_CA_CERTS: authority };
  const { error, text } = await runTurn(await agent.start({ auth: { credential }, env, model: undefined }));
  expect([error, text, agent.model.requests[0].credential]).toEqual([undefined, 'Ok', 'made-up-secret']);
});

test.each([
  [{}, 'invalid_options', /"integrationID" is missing/],
  ['{"made-up-secret', 'invalid_options', /not an opencode credential\./],
  [login('made-up-secret', { expires: 'soon' }), 'invalid_options', /"value\.expires"/],
  [{ ...key('made-up-secret'), integrationID: 'openai' }, 'invalid_options', /is for openai/],
  [login('made-up-secret', { expires: 1 }), 'auth', /expired/],
])('the credential %j is refused by name, and not repeated', async (credential, code, words) => {
  const error = await (await realAgent('opencode')).start({ auth: { credential } }).catch((error) => error);
  expect(error).toMatchObject({ code, message: expect.stringMatching(words) });
  expect(error.message).not.toContain('made-up-secret');
});

test("ps shows a command neither the key nor the server's password", async () => {
  const agent = await realAgent('opencode', { script: [call('shell', { command: 'ps eww -p $PPID' }), 'Ok'] });
  await runTurn(await agent.start({ permissions: 'allow-all' }));
  const [first, second] = agent.model.requests;
  const shown = second.toolResults[0].text;
  expect(shown).toContain('OPENCODE_PASSWORD=');
  expect(shown).not.toMatch(/OPENCODE_PASSWORD=\S/);
  expect(shown).not.toContain(first.credential);
});
