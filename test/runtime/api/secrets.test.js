import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { agent as declare, ReinsError } from 'agent-reins';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { collect, failure, scratch, stage } from '../../support/puppet.js';
import { scripted } from '../../support/scripted.js';

const KEY = 'sk-made-up-0123456789';
const TOKEN = 'ghp_made"up\\token';
const PLAIN = 'an-ordinary-value';

test('a credential shows in no event, error, printed handle or stored file', async () => {
  const folder = scratch();
  const coder = declare('puppet', { auth: { apiKey: KEY } });
  const { runtime, running, seen } = await stage({ store: join(folder, 'a.db'), agents: { coder } });
  const { session, turn, work } = await running({ agent: 'coder', env: { GH_TOKEN: TOKEN, MODE: PLAIN } });
  const output = `KEY=${KEY} ${JSON.stringify(TOKEN)}`;
  work.turn.emit({
    type: 'tool.completed',
    data: { toolCallId: 't', name: 'env', output, isError: false },
    raw: { deep: [{ output }] },
  });
  work.ask({ kind: 'approval', tool: 'shell', action: { type: 'command', command: `curl -H ${KEY}` } });
  await runtime.respond((await runtime.listRequests())[0].id, { type: 'deny', reason: `Not ${KEY}` });
  work.say(KEY);
  work.host.lost(new ReinsError('crashed', `Bad key ${KEY}`, { cause: new Error(KEY) }));
  const errors = [(await turn.outcome()).error, await failure(session.send('More'))];
  await session.close();

  expect(seen.find((event) => event.type === 'tool.completed').data.output).toBe('KEY=[redacted] "[redacted]"');
  const files = readdirSync(folder)
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());
  const printed = inspect([coder, runtime, session, turn, errors, seen, await runtime.listSessions()], {
    depth: null,
    showHidden: true,
  });
  const everything = printed + files.map((path) => readFileSync(path, 'latin1')).join('');
  for (const secret of [KEY, 'ghp_made', PLAIN]) expect(everything).not.toContain(secret);
  expect(files.map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o600, 0o600]);
});

test('a credential that the model types is redacted however its deltas split it, and other text is untouched', async () => {
  const { agent, start } = await stage();
  const session = await start({ auth: { apiKey: KEY } });
  const words = fc.array(fc.constantFrom(KEY, 's', 'sk-', 'sk-made', KEY.slice(0, -1), ' and ', '9'), { minLength: 1 });
  const property = fc.asyncProperty(
    words,
    fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 }),
    async (parts, sizes) => {
      const text = parts.join('');
      const turn = await session.send('Go');
      const work = await agent.prompt.next();
      for (let at = 0, index = 0; at < text.length; at += sizes[index++ % sizes.length]) {
        work.say(text.slice(at, at + sizes[index % sizes.length]));
      }
      work.finish();
      const shown = (await collect(turn.text())).join('');
      // Up to three characters go out before they can be told from everyday text.
      const loosely = (value) => value.replace(/(s|sk|sk-)*\[redacted]/g, '[redacted]');
      expect(loosely(shown)).toBe(loosely(text.replaceAll(KEY, '[redacted]')));
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 200 });
});

test('the default key is a private file in the config folder, made only when there is a secret to seal', async () => {
  const config = scratch();
  vi.stubEnv('XDG_CONFIG_HOME', config);
  vi.stubEnv('REINS_SEAL_KEY', '');
  const store = join(scratch(), 'a.db');
  const first = await stage({ store, sealKey: undefined });
  await first.start();
  expect(readdirSync(config)).toEqual([]);
  await first.start({ id: 's', auth: { apiKey: KEY } });
  await first.runtime.close();
  const file = join(config, 'reins', 'seal.key');
  expect(statSync(file).mode & 0o777).toBe(0o600);

  vi.stubEnv('XDG_CONFIG_HOME', scratch());
  for (const [sealKey, message] of [
    ['a wrong passphrase', /another key/],
    [undefined, /Cannot read the key file/],
  ]) {
    const { runtime, agent } = await stage({ store, sealKey });
    await expect(runtime.openSession('s')).rejects.toMatchObject({
      code: 'seal_key',
      message: expect.stringMatching(message),
    });
    expect(agent.open.all).toEqual([]);
  }
  vi.stubEnv('REINS_SEAL_KEY', readFileSync(file, 'utf8').replace('\n', '\r\n'));
  const last = await stage({ store, sealKey: undefined });
  await last.runtime.openSession('s');
  expect(last.agent.open.all[0].settings.auth).toEqual({ apiKey: KEY });
});

test("a password in a URL and a delta's frame are redacted, and a plain word is left alone", async () => {
  const env = { POSTGRES_PASSWORD: 'postgres', DATABASE_URL: 'pg://app:s3cr3t-pw@db/app' };
  const delta = { type: 'message.delta', data: { messageId: 'm', text: '.' }, raw: { soFar: 's3cr3t-pw' } };
  const session = await (await scripted([[{ emit: delta }, 'postgres:16 with s3cr3t-pw']])).start({ env });
  const turn = await session.send('Go');
  expect(await turn.text()).toBe('postgres:16 with [redacted]');
  expect(JSON.stringify(await collect(turn.events()))).not.toContain('s3cr3t');
});

test('credentials are known by their usual names and forms, and their look-alikes are left alone', async () => {
  const secret = 'made-up-0123456789abcdef';
  const names =
    'PGPASSWORD MYSQL_PWD GITHUB_PAT DB_PASS SSHPASS SECRET_KEY_BASE npm_config__authToken npm_config__auth';
  const forms = [`https://${secret}@git/x`, `pg://db/x?password=${secret}&ssl=1`, `Host=db;Password=${secret};`];
  const hidden = [...names.split(' ').map((name) => [name, secret]), ...forms.map((form) => ['ADDRESS', form])];
  const shown = [
    ...['PWD', 'OLDPWD', 'GIT_ASKPASS', 'COMPAT', 'MONKEY'].map((name) => [name, secret]),
    ['ADDRESS', `ssh://${secret}@host`],
  ];
  const { run } = await scripted(() => secret);
  const redacted = [];
  for (const [name, value] of [...hidden, ...shown])
    if ((await run('Go', { env: { [name]: value } })).text === '[redacted]') redacted.push([name, value]);
  expect(redacted).toEqual(hidden);
});

test('a variable set to undefined is not inherited, also after a reopening', async () => {
  vi.stubEnv('GH_TOKEN', 'made-up-token');
  const { runtime, start, launches } = await scripted([]);
  const session = await start({ env: { GH_TOKEN: undefined } });
  await session.close();
  await runtime.openSession(session.id);
  await start();
  expect(launches.map(({ settings }) => 'GH_TOKEN' in { ...settings.inheritedEnv, ...settings.env })).toEqual([
    false,
    false,
    true,
  ]);
});
