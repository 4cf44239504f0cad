import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { fromAsk, fromTurn, startWorkflow } from 'agent-reins/actors';
import { scriptedAgent } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';
import { toPromise } from 'xstate';
import { childOf, oneStep, requestOf } from '../runtime/actors/support.js';
import { diaryAgent, say } from '../support/diary-agent.js';
import { collect, failure, scratch } from '../support/puppet.js';
import { MAKE, scripted } from '../support/scripted.js';
import { backend, outsider, storeAt } from '../support/stores.js';
import { copyOfFormat, heldIn } from './formats.js';

const heldNow = () => heldIn(1);
const copyOfFixture = () => copyOfFormat(1);

async function open(script, store) {
  return scripted(script, { store: store ?? (await copyOfFixture()), sealKey: 'the key of the fixture' });
}

/** A file's bytes, or the rows of each table of a schema. */
async function contentsOf(store) {
  if (!backend.server) return readFileSync(store).toString('base64');
  return (await outsider(store))(`select schema_to_xml('${store}', true, false, '')`);
}

test('every session, request and event of format 1 is read back', async () => {
  await expectWhole((await open([])).runtime);
});

test('a session of format 1 gains its first prompt as its title', async () => {
  const { runtime } = await open([]);
  for (const [id, events] of Object.entries(heldNow().events)) {
    const [{ title, metadata }] = await runtime.listSessions({ id });
    expect(title, id).toBe(metadata?.title ?? events.find(({ type }) => type === 'turn.queued')?.data.prompt);
  }
});

async function expectWhole(runtime) {
  const held = heldNow();
  expect(await runtime.listSessions()).toMatchObject(held.sessions);
  expect(await runtime.listRequests({ status: ['resolved', 'parked'] })).toMatchObject(held.requests);
  for (const [id, events] of Object.entries(held.events)) {
    expect(await collect((await runtime.viewSession(id)).events())).toMatchObject(events);
  }
}

test('a session of format 1 goes on with its options, secrets, conversation, grants and turn ids', async () => {
  const { runtime, launches } = await open([[MAKE, 'Built.']]);
  const session = await runtime.openSession('finished');
  expect(launches[0]).toMatchObject({
    settings: {
      model: 'big',
      systemPrompt: 'Be brief.',
      auth: { apiKey: 'made-up-key' },
      env: { NAME: 'value' },
      mcpServers: { far: {} },
      timeouts: { turn: 1234 },
    },
    host: { resume: { nativeId: heldNow().sessions.at(-1).nativeId } },
  });
  expect((await (await session.send('Again', { id: 'failed' })).outcome()).error.code).toBe('rate_limit');
  expect((await (await session.turn('typed')).outcome()).output).toEqual({ ok: true });
  expect(await (await session.send('Build')).text()).toBe('Built.');
});

test('a session of format 1 gains the copy of its conversation when it is opened, and then goes on in an empty home', async () => {
  const diary = diaryAgent();
  // The fixture's session has options that only the scripted agent takes.
  const adapter = scriptedAgent([]);
  const runtime = await createRuntime({
    ...{ store: await storeAt(await copyOfFixture()), stateDir: scratch(), sealKey: 'the key of the fixture' },
    adapters: [{ ...adapter, open: diary.open, capabilities: { ...adapter.capabilities, ...diary.capabilities } }],
  });
  onTestFinished(() => runtime.close());
  const [old, empty] = [scratch(), scratch()];
  const openIn = (HOME) => runtime.openSession('finished', { env: { HOME } });
  mkdirSync(join(old, '.diary'));
  writeFileSync(join(old, '.diary', heldNow().sessions.at(-1).nativeId), 'quince\n');
  expect((await failure(openIn(empty))).code).toBe('resume_failed');
  await (await openIn(old)).close();
  expect(await say(await openIn(empty), 'medlar')).toBe('quince medlar');
});

test('a parked request of format 1 can be answered, and its queued turn then runs', async () => {
  const { runtime, agent } = await open([{ ...MAKE, action: { type: 'command', command: 'make install' } }, 'Ran.']);
  await runtime.respond(heldNow().requests.at(-1).id, { type: 'approve' });
  expect(await (await (await runtime.viewSession('waiting')).turn('queued')).text()).toBe('Ran.');
  expect(agent.replies).toEqual([{ type: 'approve' }]);
});

test('a workflow continues a session of format 1, and asks a person', async () => {
  const store = await copyOfFixture();
  const { runtime, launches } = await open(['Built.'], store);
  const build = oneStep(fromTurn(runtime, { agent: 'scripted', sessionId: 'finished' }), { prompt: 'Build' });
  expect((await toPromise(await startWorkflow(runtime, build, { id: 'build' }))).output.text).toBe('Built.');
  expect(launches[0].host.resume.nativeId).toBe(heldNow().sessions.at(-1).nativeId);
  const ask = (host) => startWorkflow(host, oneStep(fromAsk(host), { title: 'Ship?' }), { id: 'ask' });
  const { id } = await requestOf(childOf(await ask(runtime)));
  await runtime.close();

  const { runtime: next } = await open([], store);
  await next.respond(id, { type: 'approve' });
  expect((await toPromise(await ask(next))).output).toEqual({ type: 'approve' });
  expect(await next.listWorkflows()).toMatchObject([{ status: 'completed' }, { status: 'completed' }]);
});

test('a migration that fails halfway leaves the store as it was, and a later one succeeds', async () => {
  const store = await copyOfFixture();
  const query = await outsider(store);
  // The migration makes this index last, after all of its tables.
  await query('create index messages_by_workflow on messages (result)');
  if (!backend.server) await query('pragma wal_checkpoint(truncate)');
  const before = await contentsOf(store);
  const refusal = { code: 'store', message: expect.stringContaining('messages_by_workflow') };
  expect(await failure(open([], store))).toMatchObject(refusal);
  if (!backend.server) await query('pragma wal_checkpoint(truncate)');
  expect(await contentsOf(store)).toEqual(before);
  expect(await query('select version from reins_format')).toEqual([{ version: 1 }]);

  await query('drop index messages_by_workflow');
  await expectWhole((await open([], store)).runtime);
});

test('hosts that open format 1 at once all get it whole, in format 2', async () => {
  const store = await copyOfFixture();
  for (const { runtime } of await Promise.all([1, 2, 3, 4].map(() => open([], store)))) {
    await expectWhole(runtime);
    expect(await runtime.listWorkflows()).toEqual([]);
  }
  expect(await (await outsider(store))('select version from reins_format')).toEqual([{ version: 2 }]);
});
