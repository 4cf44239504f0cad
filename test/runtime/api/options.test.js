import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { claude, createRuntime, agent as declare } from 'agent-reins';
import { expect, test, vi } from 'vitest';
import { failure, puppet, stage } from '../../support/puppet.js';

test.each([
  [{ permission: 'allow-all' }, 'invalid_options', /unknown option "permission"/],
  [{ permissions: 'yolo' }, 'invalid_options', /"permissions": expected one of "read-only"/],
  [{ timeouts: { turn: Number.POSITIVE_INFINITY } }, 'invalid_options', /"timeouts.turn"/],
  [{ timeouts: { turn: 2 ** 31 } }, 'invalid_options', /"timeouts.turn"/],
  [{ timeouts: { idle: 5 } }, 'invalid_options', /unknown option "timeouts.idle"/],
  [{ id: '' }, 'invalid_options', /"id"/],
  [{ auth: { apiKey: undefined } }, 'invalid_options', /"auth"/],
  [{ env: { A: 'x\0' } }, 'invalid_options', /"env.A"/],
  [{ metadata: { big: 1n } }, 'invalid_options', /"metadata"/],
  [{ providerOptions: { effort: 'high' } }, 'invalid_options', /unknown option "providerOptions.effort"/],
  [{ cwd: '/no/such/folder' }, 'invalid_options', /\/no\/such\/folder \("cwd"\) does not exist/],
  [{ cwd: process.execPath }, 'invalid_options', /is not a folder/],
  [{ agent: 'clyde' }, 'unknown_agent', /no agent "clyde".*claude.*puppet/],
  [{ agent: undefined }, 'invalid_options', /"agent"/],
  [{ auth: 'subscription' }, 'unsupported', /"auth"/],
])('%o is refused by name before anything starts', async (options, code, message) => {
  const { runtime, agent, start } = await stage();
  expect(await failure(start(options))).toMatchObject({
    code,
    message: expect.stringMatching(message),
    retryable: false,
  });
  expect(agent.open.all).toEqual([]);
  expect(await runtime.listSessions()).toEqual([]);
});

test.each([
  ['resume', { resume: 'abc' }],
  ['systemPrompt', { systemPrompt: 'Be brief.' }],
  ['permissions', {}],
])('an agent without the capability %s refuses what needs it', async (feature, options) => {
  const { start } = await stage({ capabilities: { [feature]: 'unsupported' } });
  await expect(start(options)).rejects.toMatchObject({
    code: 'unsupported',
    message: expect.stringContaining(`"${feature}"`),
  });
});

test('malformed calls are typed errors, and leave a live session unharmed', async () => {
  const { runtime, running } = await stage({ capabilities: { turnModel: 'unsupported' } });
  const { session, turn, work } = await running();
  const calls = [
    runtime.startSession(),
    runtime.openSession(42),
    runtime.openSession(session.id, { trustWorkspace: true }),
    runtime.viewSession(null),
    runtime.deleteSession({}),
    runtime.listSessions({ status: 'idle' }),
    runtime.listRequests('all'),
    runtime.respond(undefined, {}),
    runtime.run('Go'),
    runtime.run(' ', { agent: 'puppet' }),
    session.send(''),
    session.send('Go', { whenBusy: 'wait' }),
    session.close({ force: 'yes' }),
    session.turn(7),
  ];
  for (const error of await Promise.all(calls.map(failure))) expect(error.code).toBe('invalid_options');
  await expect(session.send('Go', { model: 'big' })).rejects.toMatchObject({ code: 'unsupported' });
  work.finish();
  expect((await turn.outcome()).status).toBe('completed');
});

test.each([
  [{ limit: 1 }, 'invalid_options', /unknown option "limit"/],
  [{ store: '' }, 'invalid_options', /"store"/],
  [{ agents: { coder: { kind: 'claude' } } }, 'invalid_options', /"agents.coder": expected an agent/],
  [{ agents: { coder: declare('nope') } }, 'unknown_agent', /kind "nope"/],
  [{ adapters: [{ kind: 'x' }] }, 'invalid_options', /"adapters.0.open"/],
  [{ adapters: [puppet({ kind: 'claude' }).adapter] }, 'invalid_options', /Two adapters/],
])('createRuntime refuses %o', async (options, code, message) => {
  expect(await failure(createRuntime(options))).toMatchObject({ code, message: expect.stringMatching(message) });
});

test('an agent is checked where it is declared', () => {
  expect(() => claude({ modle: 'sonnet' })).toThrow(/unknown option "modle"/);
});

test("a session's options go over its agent's: env and timeouts by key, and undefined overrides nothing", async () => {
  const defaults = { model: 'small', systemPrompt: 'Hi', env: { A: '1', B: '1' }, timeouts: { turn: 5, cancel: 5 } };
  const { agent, start } = await stage({ agents: { coder: declare('puppet', defaults) } });
  await start({
    agent: 'coder',
    model: 'big',
    systemPrompt: undefined,
    env: { B: '2' },
    timeouts: { turn: 9 },
    executable: './bin/x',
  });
  expect(agent.open.all[0].settings).toMatchObject({
    model: 'big',
    systemPrompt: 'Hi',
    permissions: 'allow-reads',
    auth: 'inherit',
    executable: resolve('bin/x'),
    env: { A: '1', B: '2' },
    timeouts: { turn: 9, cancel: 5, startup: 30_000 },
  });
});

test("the host's own variables never reach an agent, and inheritEnv: false passes none", async () => {
  for (const name of ['REINS_SEAL_KEY', 'ELECTRON_RUN_AS_NODE', 'ORDINARY']) vi.stubEnv(name, '1');
  const { agent, start } = await stage();
  await start();
  await start({ inheritEnv: false });
  await start({ env: process.env });
  const [inherited, none, copied] = agent.open.all.map(({ settings }) => ({
    ...settings.inheritedEnv,
    ...settings.env,
  }));
  expect(Object.keys(inherited).filter((name) => /^(REINS|ELECTRON|ORDINARY)/.test(name))).toEqual(['ORDINARY']);
  expect(Object.keys(none).filter((name) => !/EDITOR|MERGE|VISUAL|PAGER|^(GIT|GCM|GH|GPG|SSH)_/.test(name))).toEqual(
    [],
  );
  expect(copied).not.toHaveProperty('REINS_SEAL_KEY');
});

test('a folder with spaces and accents is ordinary', async () => {
  const { agent, start, cwd } = await stage();
  const folder = join(cwd, 'mon café');
  mkdirSync(folder);
  await start({ cwd: `${folder}/` });
  expect(agent.open.all[0].settings.cwd).toBe(folder);
});
