import { mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { ReinsError } from 'agent-reins';
import { startWorkflow } from 'agent-reins/actors';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createMachine } from 'xstate';
import { failure, newStore, scratch } from '../../support/puppet.js';
import { gate, MAKE } from '../../support/scripted.js';
import { sqliteTest } from '../../support/stores.js';
import { nextEvent } from '../actors/support.js';
import { chatOf, outline } from './chat.js';
import { clientOf, refused, served } from './support.js';

const HOUR = 3_600_000;
const LIMIT = { fail: new ReinsError('usage_limit', 'The limit is reached.', { resetsAt: HOUR }) };
const WAIT = { onUsageLimit: 'wait' };

/** Two servers on one store. `api` sends each request to the one that did not get the last. */
async function twoServers(script, { other = script, ...options } = {}) {
  const place = { cwd: scratch(), store: newStore(), ...options };
  const servers = [await served(script, place), await served(other, place)];
  let requests = 0;
  const api = clientOf(
    (url, init) => servers[requests++ % 2].handler.fetch(new Request(url, init)),
    'http://localhost',
  );
  return { here: servers[0], there: servers[1], api, ...place };
}

test("a server prompts, answers, steers, cancels, closes and deletes another's session", async () => {
  const { here, there } = await twoServers([[MAKE, 'Made.'], { hang: true }, { hang: true }]);
  const { api } = there;
  const { id } = await here.api.start();
  const stream = await api.attach(`/sessions/${id}/events`);
  const first = await api.prompt(id, 'Make it', { id: 'first' });
  const request = (await first.until('request.created')).data;
  expect(await api.post(`/sessions/${id}/turns`, { prompt: 'No' })).toMatchObject(refused(409, 'turn_in_progress'));
  expect((await api.post(`/requests/${request.id}/response`, { type: 'approve' })).status).toBe(200);
  expect((await first.until('turn.completed')).data.text).toBe('Made.');
  for (const server of [here, there]) await server.api.prompt(id, 'Make it', { id: 'first' });

  const second = await api.prompt(id, 'Wait');
  await second.until('turn.started');
  expect((await api.post(`${second.path}/steer`, { text: 'Faster' })).status).toBe(204);
  expect((await api.post(`${second.path}/cancel`)).body).toEqual({ cancelling: true });
  await second.until('turn.cancelled');

  const third = await api.prompt(id, 'Wait again');
  await third.until('turn.started');
  expect(await api.call('DELETE', `/sessions/${id}`)).toMatchObject(refused(409, 'turn_in_progress'));
  expect((await api.post(`/sessions/${id}/close`, { force: true })).status).toBe(204);
  expect((await stream.until('session.closed')).map(({ data }) => data.type)).toContain('turn.interrupted');
  expect([here.agent.prompts, there.agent.prompts]).toEqual([['Make it', 'Wait', 'Wait again'], []]);

  await here.runtime.openSession(id);
  expect((await api.call('DELETE', `/sessions/${id}`)).status).toBe(204);
  expect((await here.api.get(`/sessions/${id}`)).status).toBe(404);
});

test("a server reads the diff of another's turn, forks at it, rewinds it, and changes its session's model", async () => {
  const write = () => {
    writeFileSync(join(cwd, 'a'), '1\n');
    return 'Done.';
  };
  const { here, there, cwd } = await twoServers(write);
  const { id } = await here.api.start({ checkpoints: true });
  const { turnId, path, until } = await there.api.prompt(id);
  await until('turn.completed');
  expect((await there.api.get(`${path}/diff`)).body.diff).toContain('+++ b/a');
  const fork = await there.api.post(`/sessions/${id}/fork`, { at: turnId, threadId: 'branch' });
  expect(fork).toMatchObject({ status: 201, body: { threadId: 'branch', live: true } });
  expect(await there.api.post(`/sessions/${id}/rewind`, { turnId: 'none' })).toMatchObject(refused(404, 'not_found'));
  const { body } = await there.api.post(`/sessions/${id}/rewind`, { turnId });
  expect([body.paths, body.rewoundTurns, readdirSync(cwd)]).toEqual([['a'], [turnId], []]);
  expect((await there.api.post(`/sessions/${id}/model`, { model: 'other' })).body.model).toBe('other');
});

test("a server reopens another process's session, for checkpoints or a moved folder, only once it is closed", async () => {
  const { here, there, cwd } = await twoServers(() => 'Done.');
  const [before, after] = [join(cwd, 'before'), join(cwd, 'after')];
  mkdirSync(before);
  const { id } = await here.start({ cwd: before });
  const owned = refused(409, 'session_owned', 'Close it');
  expect(await there.api.post(`/sessions/${id}/checkpoints`, { enabled: true })).toMatchObject(owned);
  renameSync(before, after);
  expect(await there.api.post(`/sessions/${id}/turns`, { prompt: 'Go', cwd: after })).toMatchObject(owned);
  expect([await here.runtime.holds(id), there.launches]).toEqual([true, []]);

  await there.api.post(`/sessions/${id}/close`);
  await (await there.api.prompt(id, 'Go', { cwd: after })).until('turn.completed');
  await there.api.post(`/sessions/${id}/close`);
  expect((await here.api.post(`/sessions/${id}/checkpoints`, { enabled: true })).body.checkpoints).toBe(true);
});

test('no server queues a prompt behind a run, whether that started its session or reopened it', async () => {
  const gates = { One: gate(), Two: gate() };
  const { here, there } = await twoServers(Object.values(gates).map(({ step }) => [step, 'Done.']));
  for (const [prompt, { open }] of Object.entries(gates)) {
    const started = nextEvent(here.runtime, 'turn.started');
    const result = here.run(prompt, { sessionId: 'job' });
    await started;
    for (const { api } of [there, here]) {
      const reply = await api.post('/sessions/job/turns', { prompt: 'Also', whenBusy: 'queue' });
      expect(reply).toMatchObject(refused(409, 'session_owned', 'held by a run'));
    }
    open();
    expect((await result).text).toBe('Done.');
  }
  expect(here.agent.prompts).toEqual(['One', 'Two']);
});

test('a new model leaves a closed session closed, so that a run can return to it', async () => {
  const { here, there } = await twoServers(() => 'Done.');
  const { sessionId } = await here.run('One');
  const { body } = await there.api.post(`/sessions/${sessionId}/model`, { model: 'other' });
  expect(body).toMatchObject({ model: 'other', state: 'closed', live: false });
  await here.run('Two', { sessionId });
  expect(here.launches.at(-1).settings.model).toBe('other');
});

test('prompts that reach both servers at once reopen a closed session on one, and each runs once', async () => {
  const { here, there, api } = await twoServers(() => 'Done.');
  const { id } = await api.start();
  await api.post(`/sessions/${id}/close`);
  const prompts = ['a', 'b', 'c', 'd'];
  const turns = await Promise.all(prompts.map((text) => api.prompt(id, text, { whenBusy: 'queue' })));
  for (const turn of turns) await turn.until('turn.completed');
  expect([here, there].map(({ agent }) => agent.prompts.toSorted())).toContainEqual(prompts);
  expect(here.launches.length + there.launches.length).toBe(2);
});

test('a chat goes through an approval and a second message, a request to each server in turn', async () => {
  const { api } = await twoServers([[MAKE, 'Made.'], 'Again.']);
  const chat = chatOf(api, { id: 'chat' });
  await chat.sendMessage({ text: 'Make it' });
  await chat.decide({ approved: true });
  expect(outline(chat).at(-1)).toBe('Made.');
  await api.get('/sessions');
  await chat.sendMessage({ text: 'Once more' });
  expect(outline(chat)).toEqual(['Again.']);
});

test("a chat's first messages that race make one session", async () => {
  const { here, there, api } = await twoServers(() => 'Done.');
  const chats = [here, there].map((server) => chatOf(server.api, { id: 'chat' }));
  await Promise.all(chats.map((chat) => chat.sendMessage({ text: 'Go' })));
  const { sessions } = (await api.get('/sessions?threadId=chat')).body;
  expect([sessions.length, chats.map(({ error }) => error)]).toEqual([1, [undefined, undefined]]);
});

test('a cancel reaches the turn of a chat whose session another server is still starting', async () => {
  const { here, there } = await twoServers([{ hang: true }]);
  const [starting, started] = [gate(), gate()];
  const { open } = here.agent;
  vi.spyOn(here.agent, 'open').mockImplementation(async (...args) => {
    starting.open();
    await started.step.until;
    return open(...args);
  });
  const sent = chatOf(here.api, { id: 'chat' }).sendMessage({ text: 'Go' });
  await starting.step.until;
  const locking = vi.spyOn(there.runtime, 'lock');
  const cancelled = there.api.post('/chat/chat/cancel');
  await vi.waitFor(() => expect(locking).toHaveBeenCalled(), 30_000);
  started.open();
  expect((await cancelled).body).toEqual({ cancelling: true });
  await sent;
});

test("a lock is one caller's at a time, and passes on when it is released", async () => {
  const { here, there } = await twoServers([]);
  let inside = 0;
  const visit = async ({ runtime }) => {
    const lock = await runtime.lock('door');
    const together = ++inside;
    await (await runtime.lock(`another ${together}`)).release();
    inside--;
    await lock.release();
    return together;
  };
  expect(await Promise.all([here, there, here, there].map(visit))).toEqual([1, 1, 1, 1]);
});

sqliteTest('a lock passes on when its holder is gone', async () => {
  const { here, there } = await twoServers([]);
  await here.runtime.lock('door');
  const taken = there.runtime.lock('door');
  await here.runtime.close();
  expect(await taken).toHaveProperty('release');
});

test("a server cancels another's workflow", async () => {
  const { here, there } = await twoServers([]);
  const actor = await startWorkflow(here.runtime, createMachine({}), { id: 'w' });
  const ended = new Promise((error) => actor.subscribe({ error }));
  expect((await there.api.get('/workflows/w')).body).toMatchObject({ status: 'active', live: true });
  expect((await there.api.post('/workflows/w/cancel')).body).toEqual({ cancelled: true });
  expect((await ended).code).toBe('cancelled');
});

test("the ceiling holds for the mode under which another process's run has a session", async () => {
  const { here, there } = await twoServers([{ hang: true }]);
  const { id } = await here.api.start();
  await here.api.post(`/sessions/${id}/close`);
  const started = nextEvent(here.runtime, 'turn.started');
  void failure(here.run('Go', { sessionId: id, permissions: 'allow-all' }));
  const { turnId } = await started;
  const tries = [
    there.api.post(`/sessions/${id}/turns`, { prompt: 'Go', whenBusy: 'queue' }),
    there.api.post(`/sessions/${id}/turns/${turnId}/steer`, { text: 'Go' }),
  ];
  for (const reply of await Promise.all(tries)) expect(reply).toMatchObject(refused(403, 'forbidden', 'allow-all'));
});

test('no error tells a client of a host, a pid or the database', async () => {
  const { here, there } = await twoServers([]);
  const { id } = await here.api.start();
  const owned = await failure(there.runtime.openSession(id));
  expect(owned.message).toContain(`process ${process.pid} on ${hostname()}.`);
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const away = 'The store "reins" in PostgreSQL at db.internal:5432/reins cannot be reached (ENOTFOUND db.internal).';
  vi.spyOn(there.runtime, 'listSessions')
    .mockRejectedValueOnce(owned)
    .mockRejectedValueOnce(new ReinsError('store', away));
  expect(await there.api.get('/sessions')).toMatchObject(
    refused(409, 'session_owned', 'open in another process. Close'),
  );
  expect((await there.api.get('/sessions')).body.error.message).toBe(
    'The database failed, or cannot be reached. Try again.',
  );
  expect(warn).toHaveBeenCalledWith(away, { code: 'REINS_HTTP' });
});

test('a steer that was taken before a usage limit is safe to repeat during the wait', async () => {
  const { step, open } = gate();
  const { api } = await served([[step, LIMIT]]);
  const { until, path } = await api.prompt((await api.start()).id, 'Go', WAIT);
  const steer = async () => (await api.post(`${path}/steer`, { text: 'More', id: 'a' })).status;
  await until('turn.started');
  expect(await steer()).toBe(204);
  open();
  await until('turn.postponed');
  expect(await steer()).toBe(204);
});

test('every server refuses a steer of a turn that waits, whether or not one holds its session', async () => {
  const { here, there } = await twoServers(() => LIMIT);
  const { until, path } = await here.api.prompt((await here.api.start()).id, 'Go', WAIT);
  await until('turn.postponed');
  const steer = ({ api }) => api.post(`${path}/steer`, { text: 'More', id: 'a' });
  const refusal = refused(409, 'turn_not_running', 'usage limit');
  expect([await steer(here), await steer(there)]).toMatchObject([refusal, refusal]);
  await here.runtime.close();
  expect(await steer(there)).toMatchObject(refusal);
});

test('a steer that a usage limit overtakes is refused, and the agent never gets it', async () => {
  const { step, open } = gate();
  const { api, start, clock, agent } = await served([[step, LIMIT], 'Done.', 'Steered.']);
  const session = await start();
  await session.send('First');
  // Its steers wait, since it is still unsent when the turn before it meets the limit.
  const turn = await session.send('Second', { ...WAIT, whenBusy: 'queue' });
  const steering = vi.spyOn(Object.getPrototypeOf(turn), 'steer');
  onTestFinished(() => steering.mockRestore());
  const reply = api.post(`/sessions/${session.id}/turns/${turn.id}/steer`, { text: 'Overtaken', id: 'a' });
  await vi.waitFor(() => expect(steering).toHaveBeenCalled());
  open();
  expect(await reply).toMatchObject(refused(409, 'turn_not_running', 'usage limit'));
  await clock.advance(2 * HOUR);
  expect([await turn.text(), agent.prompts]).toEqual(['Done.', ['First', 'Second']]);
});

test("a server takes up a client's waiting turn when another stops, and leaves a program's", async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => vi.useRealTimers());
  const { here, there } = await twoServers(() => LIMIT, { other: ['Done.'] });
  const { id } = await here.api.start();
  const { turnId, until } = await here.api.prompt(id, 'Go', WAIT);
  await until('turn.postponed');
  const postponed = nextEvent(here.runtime, 'turn.postponed');
  await (await here.start({ id: 'own' })).send('Go', WAIT);
  await postponed;
  await here.runtime.close();

  const asleep = nextEvent(there.runtime, 'session.asleep');
  vi.advanceTimersByTime(5_000);
  expect((await asleep).sessionId).toBe(id);
  await there.clock.advance(HOUR + 15_000);
  expect((await there.api.turn(id, turnId).until('turn.completed')).data.text).toBe('Done.');
  expect((await there.api.get('/sessions/own')).body).toMatchObject({ live: false, postponed: { resetsAt: HOUR } });
  await there.api.post('/sessions/own/close', { force: true });
  expect((await there.api.get('/sessions/own')).body.postponed).toBeUndefined();
});
