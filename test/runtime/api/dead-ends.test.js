import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { collect, failure, firstOf, scratch } from '../../support/puppet.js';
import { gate, MAKE, scripted } from '../../support/scripted.js';
import { restartable } from '../actors/support.js';
import { refused, served } from '../http/support.js';

const [BAD, GOOD] = ['bad-made-up-key', 'good-made-up-key'].map((apiKey) => ({ apiKey }));

/** A session that has had one turn on the stored agent `work`. */
async function working(script = () => 'Done.', options = {}, defaults = {}) {
  const scene = await scripted(script, { stateDir: scratch(), ...options });
  const { agents } = scene.runtime;
  await agents.save({ name: 'work', kind: 'scripted', auth: BAD, ...defaults });
  const session = await scene.start({ agent: 'work' });
  const say = async () => (await session.send('Go')).outcome();
  await say();
  const warnings = async () => {
    await session.close();
    return (await collect(session.events())).flatMap(({ type, data }) => (type === 'warning' ? data.code : []));
  };
  return { ...scene, agents, session, say, warnings, used: (name) => scene.launches.map((one) => one.settings[name]) };
}

test("the next prompt has the agent's new key in the same conversation, says so, and gets nothing wider", async () => {
  const { agents, session, say, launches, used, warnings, awake } = await working(undefined, {}, { model: 'small' });
  const { nativeId } = session.status;
  await agents.update('work', { auth: GOOD, model: 'big', permissions: 'allow-all', rules: { allow: ['make'] } });
  await say();
  await say();
  expect([used('auth'), awake(), launches[1].host.resume]).toEqual([[BAD, GOOD], 1, { nativeId }]);
  for (const name of ['model', 'permissions', 'rules']) expect(used(name)[1]).toEqual(used(name)[0]);
  expect(await warnings()).toEqual(['credential_changed']);
});

test('a running turn is left alone, and the one that is queued behind it has the new key', async () => {
  const { step, open } = gate();
  const { agents, session, used } = await working(['One', step, 'Three']);
  const running = await session.send('Two');
  await firstOf(running.events(), 'turn.started');
  const queued = await session.send('Three', { whenBusy: 'queue' });
  await agents.update('work', { auth: GOOD });
  open();
  expect([await queued.text(), (await running.outcome()).status, used('auth')]).toEqual([
    'Three',
    'completed',
    [BAD, GOOD],
  ]);
});

test('a conversation that cannot be resumed keeps its process, its key and its model', async () => {
  const { capabilities } = (await scripted([])).agent;
  const adapter = { capabilities: { ...capabilities, resume: 'unsupported' } };
  const { agents, session, say, used, warnings } = await working(undefined, { adapter });
  await agents.update('work', { auth: GOOD });
  expect((await failure(session.setModel('big'))).code).toBe('unsupported');
  expect([(await say()).status, used('auth'), await warnings()]).toEqual(['completed', [BAD], ['credential_kept']]);
});

test('another model holds from the next prompt, and after a reopening', async () => {
  const { step, open } = gate();
  const { start, runtime, launches } = await scripted([step, 'Two', 'Three']);
  const session = await start({ model: 'small' });
  const turn = await session.send('One');
  expect((await failure(session.setModel('big'))).code).toBe('turn_in_progress');
  open();
  const { nativeId } = await turn.outcome();
  expect((await failure(session.setModel(''))).code).toBe('invalid_options');
  await session.setModel('big');
  for (const prompt of ['Two', 'Three']) await (await session.send(prompt)).text();
  await session.setModel('huge');
  await session.close();
  expect(await runtime.listSessions()).toMatchObject([{ model: 'huge' }]);
  await runtime.openSession(session.id);
  expect(launches.map(({ settings, host }) => [settings.model, host.resume?.nativeId])).toEqual([
    ['small', undefined],
    ['big', nativeId],
    ['huge', nativeId],
  ]);
});

test("a removed stored agent's session goes on under a list of agents, and one that the list leaves out does not", async () => {
  const { api, runtime, start } = await served([[MAKE, 'Built.']], { stateDir: scratch(), http: { agents: ['pi'] } });
  await runtime.agents.save({ name: 'work', kind: 'scripted' });
  const { id } = await api.start({ agent: 'work' });
  const turn = await api.prompt(id);
  const { data: request } = await turn.until('request.created');
  await runtime.agents.remove('work');
  expect((await api.post(`/requests/${request.id}/response`, { type: 'approve' })).status).toBe(200);
  await turn.until('turn.completed');
  await api.post(`/sessions/${id}/close`);
  expect((await api.post(`/sessions/${id}/model`, { model: 'big' })).body).toMatchObject({ model: 'big', live: false });
  const other = await start();
  expect(await api.post(`/sessions/${other.id}/model`, { model: 'big' })).toMatchObject(refused(403, 'forbidden'));
});

test.each([
  ['closed', 'deny'],
  ['closed', 'cancel'],
  ['open', 'deny'],
])('a parked request of a %s session whose folder is gone takes a %s, and no approval', async (state, type) => {
  const [start, cwd] = [restartable(), scratch()];
  const first = await start([MAKE]);
  const session = await first.start({ id: 's', cwd, permissions: 'allow-reads' });
  const { data: request } = await firstOf((await session.send('Go')).events(), 'request.created');
  await first.runtime.close();
  const { runtime, agent } = await start();
  if (state === 'open') await runtime.openSession('s');
  rmSync(cwd, { recursive: true });
  expect((await failure(runtime.respond(request.id, { type: 'approve' }))).code).toBe('resume_failed');
  expect((await runtime.respond(request.id, { type })).turn.id).toBe(request.turnId);
  expect([await runtime.listRequests(), agent.prompts]).toEqual([[], []]);
  const rows = await (await runtime.viewSession('s')).transcript();
  expect(rows.find((row) => row.type === 'decision').request.status).toBe('resolved');
});
