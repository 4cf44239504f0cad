import { existsSync, renameSync } from 'node:fs';
import { agent as declare, ReinsError } from 'agent-reins';
import { expect, test } from 'vitest';
import { collect, crash, failure, firstOf, newStore, refusal, scratch, stage, typesOf } from '../../support/puppet.js';

const lostConversation = () => new ReinsError('resume_failed', 'The conversation is gone.');

test('another runtime continues a session with its options, its conversation and its numbering', async () => {
  const store = newStore();
  const first = await stage({ store });
  const options = {
    model: 'big',
    systemPrompt: 'Hi',
    permissions: 'read-only',
    auth: { apiKey: 'made-up-key' },
    env: { A: '1' },
  };
  const labels = { threadId: 't', owner: 'ops', org: 'acme', metadata: { ticket: 42 } };
  const { session, work } = await first.running(
    { id: 's', ...options, ...labels, timeouts: { turn: 77 } },
    { id: 'fix' },
  );
  work.finish('Fixed');
  await first.runtime.close();

  const { runtime, agent } = await stage({ store });
  expect(await runtime.listSessions({ threadId: 't' })).toMatchObject([
    { id: 's', state: 'closed', live: false, ...labels },
  ]);
  expect(await runtime.listSessions({ owner: 'other' })).toEqual([]);
  const again = await runtime.openSession('s');
  const { settings, host } = await agent.open.next();
  expect(settings).toMatchObject({ ...options, cwd: first.cwd, timeouts: { turn: 77 } });
  expect(host.resume).toEqual({ nativeId: 'native-1', state: { home: '/home/puppet' } });
  expect(await (await again.send('Go', { id: 'fix' })).text()).toBe('Fixed');
  expect(agent.prompt.all).toEqual([]);
  await again.close();
  const events = await collect(again.events());
  expect(events.slice(0, 5)).toEqual(await collect(session.events()));
  expect(events.slice(5)).toMatchObject([{ seq: 6, type: 'session.ready', data: { resumed: true } }, { seq: 7 }]);
});

test('overrides are stored, and the handler comes from the agent as it is declared now', async () => {
  const coder = declare('puppet', { onRequest: () => ({ type: 'approve' }) });
  const { runtime, agent, start } = await stage({ agents: { coder } });
  await (await start({ agent: 'coder', id: 's', permissions: 'allow-all' })).close();
  await (await runtime.openSession('s', { permissions: 'allow-reads', model: 'small' })).close();
  await (await runtime.openSession('s')).send('Go');
  expect(agent.open.all[2].settings).toMatchObject({ permissions: 'allow-reads', model: 'small' });
  (await agent.prompt.next()).ask();
  expect((await agent.reply.next()).reply).toEqual({ type: 'approve' });
});

test('a retired session is opened only once its old agent has ended, and its prompt is not sent again', async () => {
  const { runtime, agent, running } = await stage({ manual: ['close'] });
  const { session, turn, work } = await running();
  work.host.lost(crash());
  await turn.outcome();
  const opening = runtime.openSession(session.id);
  const close = await agent.close.next();
  expect(agent.open.all).toHaveLength(1);
  close.resolve();
  const again = await opening;
  work.host.lost(crash());
  expect([again.status.state, session.status.state, agent.prompt.all.length]).toEqual(['idle', 'retired', 1]);
});

test('a lost conversation is resume_failed, and the session stays as it was', async () => {
  const { runtime, agent, running } = await stage();
  const { session } = await running();
  await session.close({ force: true });
  await agent.open.next();
  agent.held.add('open');
  const opening = failure(runtime.openSession(session.id, { model: 'other' }));
  (await agent.open.next()).reject(lostConversation());
  expect((await opening).code).toBe('resume_failed');
  expect(await collect((await runtime.viewSession(session.id)).events())).toEqual(await collect(session.events()));

  agent.held.clear();
  await runtime.openSession(session.id);
  expect((await agent.open.next()).settings.model).toBeUndefined();
});

test.each(['workspace', 'home'])('a %s that this host cannot reach is resume_failed, until it can', async (what) => {
  const { runtime, agent, running } = await stage({ store: newStore(), stateDir: scratch() });
  const { session } = await running({ seed: { note: 'Hi' } });
  await session.close({ force: true });
  const { cwd, home } = agent.open.all[0].settings;
  const [folder, aside] = [what === 'home' ? home : cwd, `${scratch()}/aside`];
  renameSync(folder, aside);
  expect(await failure(runtime.openSession(session.id))).toMatchObject({
    code: 'resume_failed',
    message: expect.stringContaining(`${what} ${folder}`),
  });
  expect([agent.open.all.length, existsSync(folder)]).toEqual([1, false]);

  renameSync(aside, folder);
  expect((await runtime.openSession(session.id)).status.nativeId).toBe('native-1');
});

test('any text comes back as it went in', async () => {
  const odd = 'a\0b\ud800c\udfff\u00010041\\u0000 😀';
  const store = newStore();
  const first = await stage({ store });
  const metadata = { [odd]: odd };
  const session = await first.start({ id: 's', systemPrompt: odd.replace('\0', ''), metadata });
  const turn = await session.send(odd, { metadata });
  const work = await first.agent.prompt.next();
  work.host.identify({ nativeId: odd, state: odd });
  work.say(odd, odd);
  work.ask({ kind: 'approval', tool: odd, action: { type: 'command', command: odd } });
  const { data: request } = await firstOf(turn.events(), 'request.created');
  const { runtime, agent } = await stage({ store });
  await runtime.respond(request.id, { type: 'deny', reason: odd });
  work.finish(odd);
  await turn.outcome();
  await session.close();

  const view = await runtime.viewSession('s');
  expect(await collect(view.events())).toEqual(first.seen);
  expect(await (await view.turn(turn.id)).outcome()).toMatchObject({ text: odd, denied: [{ reason: odd }] });
  expect(await runtime.listRequests({ status: 'resolved' })).toMatchObject([{ tool: odd }]);
  expect(await runtime.listSessions()).toMatchObject([{ nativeId: odd, metadata }]);
  await runtime.openSession('s');
  expect(agent.open.all[0].host.resume).toEqual({ nativeId: odd, state: odd });
});

test('an agent that cannot resume never starts afresh over a conversation', async () => {
  const { runtime, running } = await stage({ capabilities: { resume: 'unsupported' } });
  const { session } = await running();
  await session.close({ force: true });
  await expect(runtime.openSession(session.id)).rejects.toMatchObject({ code: 'resume_failed' });
});

test('a session that never had a turn just starts', async () => {
  const { runtime, agent, start } = await stage();
  await (await start({ id: 's' })).close();
  expect((await runtime.openSession('s')).status.nativeId).toBe('native-2');
  expect(agent.open.all[1].host.resume).toBeUndefined();
});

test('a session whose only prompt was never taken tries to resume, and starts if there is nothing', async () => {
  const { runtime, agent, running } = await stage({ manual: ['prompt'] });
  const { session, turn, work } = await running();
  work.reject(refusal());
  await turn.outcome();
  await session.close();
  await agent.open.next();
  agent.held.add('open');
  const opening = runtime.openSession(session.id);
  const attempt = await agent.open.next();
  expect(attempt.host.resume.nativeId).toBe('native-1');
  attempt.reject(lostConversation());
  const fresh = await agent.open.next();
  attempt.host.lost(crash());
  fresh.resolve();
  expect((await opening).status).toMatchObject({ state: 'idle', nativeId: 'native-3' });
});

test('a session, and a conversation, has one owner at a time', async () => {
  const store = newStore();
  const [owner, other] = [await stage({ store }), await stage({ store })];
  const { session, turn, work } = await owner.running({ id: 's' });
  work.ask();
  const reading = (await (await other.runtime.viewSession('s')).turn(turn.id)).events();
  await owner.pass(0);
  const [request] = await other.runtime.listRequests();
  for (const { runtime, start } of [owner, other]) {
    const calls = [runtime.openSession('s'), runtime.deleteSession('s'), start({ resume: 'native-1' })];
    for (const error of await Promise.all(calls.map(failure))) expect(error.code).toBe('session_owned');
  }
  expect(request.status).toBe('pending');
  expect(other.agent.open.all).toEqual([]);

  const followed = collect(reading);
  work.finish();
  expect(await followed).toEqual(await collect(turn.events()));
  await session.close();
  await other.runtime.deleteSession('s');
  for (const call of ['openSession', 'viewSession', 'deleteSession']) {
    await expect(owner.runtime[call]('s')).rejects.toMatchObject({ code: 'not_found' });
  }
  expect(await owner.runtime.listRequests({ status: 'expired' })).toEqual([]);
});

test('closing the runtime stores the end of each turn and session', async () => {
  const store = newStore();
  const first = await stage({ store });
  (await first.running({ id: 's' })).work.ask();
  await first.runtime[Symbol.asyncDispose]();
  const view = await (await stage({ store })).runtime.viewSession('s');
  expect(typesOf(await collect(view.events())).slice(-3)).toEqual([
    'request.parked',
    'turn.interrupted',
    'session.closed',
  ]);
  expect(view.status).toEqual({ state: 'closed', durability: 'durable', nativeId: 'native-1' });
});
