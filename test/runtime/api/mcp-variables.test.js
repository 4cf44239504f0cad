// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables under test.
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { Sealer } from '../../../dist/bundle/internals.js';
import { failure, scratch } from '../../support/puppet.js';
import { scripted } from '../../support/scripted.js';
import { served } from '../http/support.js';

afterEach(() => vi.unstubAllEnvs());

test.each([
  ['${FRUIT}', 'sloe'],
  ['a ${FRUIT}/${env:FRUIT}', 'a sloe/sloe'],
  ['${FRUIT:-haw}', 'sloe'],
  ['${ABSENT:-http://a:1/b}', 'http://a:1/b'],
  ['${ABSENT:-}', ''],
  ['${ABSENT:-${FRUIT}}', 'sloe'],
  ['${EMPTY}|${EMPTY:-haw}', '|haw'],
  ['${OWN}', 'of the session'],
  ['${ODD}', '${FRUIT} $& "'],
  ['$${FRUIT} $$${FRUIT}', '${FRUIT} $${FRUIT}'],
  ['$FRUIT $$ ${1} ${', '$FRUIT $$ ${1} ${'],
])('%s reaches a server as %j', async (text, expected) => {
  for (const [name, value] of Object.entries({ FRUIT: 'sloe', EMPTY: '', OWN: 'host', ODD: '${FRUIT} $& "' }))
    vi.stubEnv(name, value);
  const { start, launches } = await scripted([]);
  const near = { command: 'x', args: [text], env: { A: text } };
  await start({
    env: { OWN: 'of the session' },
    mcpServers: { near, far: { url: 'http://a.test', headers: { A: text } } },
  });
  const got = launches[0].settings.mcpServers;
  expect([got.near.args.at(-1), got.near.env.A, got.far.headers.A]).toEqual([expected, expected, expected]);
});

test('an address, a command and a folder may be variables', async () => {
  const { start, launches } = await scripted([]);
  const env = { BASE: 'https://a.test', TOOLS: scratch() };
  const serversIn = (base, tools) => ({
    far: { url: `${base}/mcp` },
    near: { command: `${tools}/serve`, cwd: `${tools}/data` },
  });
  await start({ env, mcpServers: serversIn('${BASE}', '${TOOLS}') });
  await start({ mcpServers: serversIn(env.BASE, env.TOOLS) });
  expect(launches[0].settings.mcpServers).toEqual(launches[1].settings.mcpServers);
});

test.each([
  [{ command: 'x', args: ['${ABSENT}'], env: { A: '${constructor}' } }, /"mcpServers.a" needs ABSENT and constructor/],
  [{ command: 'x', args: ['${input:api-key}'] }, /needs input:api-key/],
  [{ command: 'x', args: ['${REINS_TOKEN}'] }, /needs REINS_TOKEN/],
  [{ command: '${ABSENT:-}' }, /"mcpServers.a.command"/],
  [{ url: '${LINES}' }, /"mcpServers.a.url": expected an http/],
  [{ url: 'http://a.test', headers: { A: '${LINES}' } }, /"mcpServers.a.headers.A": expected one line/],
])('a variable that is unset or does not fit is named, and no value is shown: %j', async (a, message) => {
  vi.stubEnv('LINES', 'hush\nhush');
  vi.stubEnv('REINS_TOKEN', 'hush-0123456789abcdef');
  const { start, launches } = await scripted([]);
  const error = await failure(start({ mcpServers: { a } }));
  expect([error.code, error.message, launches]).toEqual(['invalid_options', expect.stringMatching(message), []]);
  expect(error.message).not.toContain('hush');
});

test('values are redacted whatever their names, unless they are paths, and are read again on reopening', async () => {
  const folder = scratch();
  vi.stubEnv('TENANT', 'first-0123456789');
  vi.stubEnv('FOLDER', folder);
  const { runtime, launches, start } = await scripted([`second-0123456789 in ${folder}`], {
    store: join(scratch(), 'agents.db'),
  });
  const session = await start({ mcpServers: { far: { url: 'https://a.test/${TENANT}?in=${FOLDER}&$${TENANT}' } } });
  await session.close();
  vi.stubEnv('TENANT', 'second-0123456789');
  expect(await (await (await runtime.openSession(session.id)).send('Go')).text()).toBe(`[redacted] in ${folder}`);
  expect(launches[1].settings.mcpServers.far.url).toBe(`https://a.test/second-0123456789?in=${folder}&\${TENANT}`);
});

test('an entry that was stored before there were variables keeps its text', async () => {
  const { runtime, start, launches } = await scripted([], { store: join(scratch(), 'agents.db') });
  const far = { type: 'http', url: 'https://a.test/', headers: { A: '${HOME} $${HOME}' } };
  const { seal } = Sealer.prototype;
  const asFormat1 = vi.spyOn(Sealer.prototype, 'seal').mockImplementation(function (subject) {
    return seal.call(this, subject, { mcpServers: { far } });
  });
  const session = await start({ mcpServers: { far } });
  await session.close();
  asFormat1.mockRestore();
  for (const launch of [1, 2]) {
    await (await runtime.openSession(session.id)).close();
    expect(launches[launch].settings.mcpServers).toEqual({ far });
  }
});

test("an HTTP client cannot have the host's variables expanded, in a session or in an agent that it stores", async () => {
  vi.stubEnv('TENANT', 'first-0123456789');
  const { api: client, launches } = await served([], { http: { manageAgents: true } });
  const kind = 'scripted';
  const own = { name: 'own', kind, model: '${TENANT}' };
  expect((await client.call('POST', '/agents', own)).status).toBe(201);
  for (const extra of [{ mcpServers: { far: { url: 'https://a.test/${TENANT}' } } }, { env: { A: '${TENANT}' } }]) {
    for (const [method, path, body] of [
      ['POST', '/sessions', { agent: 'own' }],
      ['POST', '/agents', { name: 'other', kind }],
      ['PATCH', '/agents/own', {}],
    ]) {
      const { status, body: reply } = await client.call(method, path, { ...body, ...extra });
      expect([status, reply.error.message]).toEqual([400, expect.stringContaining(Object.keys(extra)[0])]);
    }
  }
  await client.start({ agent: 'own' });
  expect([launches[0].settings.model, launches[0].settings.mcpServers]).toEqual(['${TENANT}', {}]);
});
