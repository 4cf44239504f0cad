import { createRuntime } from 'agent-reins';
import { startWorkflow } from 'agent-reins/actors';
import { expect, onTestFinished, test } from 'vitest';
import { toPromise, waitFor } from 'xstate';
import { diaryAgent, say } from '../support/diary-agent.js';
import { scratch, settle } from '../support/puppet.js';
import { command } from '../support/rulings.js';
import { scripted } from '../support/scripted.js';
import { spending } from '../support/spending.js';
import { storeAt } from '../support/stores.js';
import { readAll, release, SEAL_KEY } from './fixtures/format-2-scene.js';
import { copyOfFormat, heldIn } from './formats.js';

const place = async () => ({ store: await copyOfFormat(2), sealKey: SEAL_KEY, stateDir: scratch() });
const open = async (script = []) => scripted(script, await place());

test('all that a store of format 2 holds is read back', async () => {
  expect(await readAll((await open()).runtime)).toMatchObject(heldIn(2));
});

test('a session of format 2 goes on under its rules and grants, with its secrets and its raised budget', async () => {
  const steps = ['make', 'npm test -- one', 'git push'].map((line) => command(line));
  const { runtime, agent, launches } = await open([[...steps, spending(50), 'Done.']]);
  await say(await runtime.openSession('ruled', { env: { FIXTURE_PATH: 'tools' } }), 'Again');
  expect(agent.replies.map(({ type }) => type)).toEqual(['approve', 'approve', 'deny']);
  expect(launches[0].settings).toMatchObject({
    auth: { apiKey: 'made-up-key' },
    mcpServers: { far: { url: 'https://example.test/tools' } },
  });
  const [{ spent }] = heldIn(2).budgets;
  expect(await runtime.budgets.list()).toMatchObject([
    { limit: { tokens: 3000 }, spent: { tokens: spent.tokens + 50 } },
  ]);
});

test('the workflows of format 2 go on from a question, a stored event and their end, and repeat no turn', async () => {
  const { runtime, agent } = await open();
  const carryOn = (id) => startWorkflow(runtime, release(runtime), { id });
  const output = { draft: 'Drafted.', response: { type: 'approve' } };
  expect(await toPromise(await carryOn('shipped'))).toEqual({ ...output, tag: 'v1' });
  expect(await toPromise(await carryOn('signalled'))).toEqual({ ...output, tag: 'v2' });
  const asking = await carryOn('asking');
  const { id } = (await runtime.listRequests()).find(({ title }) => title === 'Ship?');
  await runtime.respond(id, { type: 'approve' });
  expect((await waitFor(asking, ({ value }) => value === 'ready')).context).toEqual(output);
  expect(agent.prompts).toEqual([]);
});

test('a parked request of format 2 can be answered', async () => {
  const { runtime, agent } = await open([command('make install')]);
  const { turn } = await runtime.respond((await runtime.listRequests({ sessionId: 'parked' }))[0].id, {
    type: 'approve',
  });
  expect([(await turn.outcome()).status, agent.replies]).toEqual(['completed', [{ type: 'approve' }]]);
});

test('a turn of format 2 waits on until its usage limit lifts', async () => {
  const { runtime, agent, clock } = await open(['Migrated.']);
  const waiting = await (await runtime.openSession('limited')).turn('waits');
  await settle();
  await clock.advance(7_000_000);
  expect(agent.prompts).toEqual([]);
  await clock.advance(300_000);
  expect(await waiting.text()).toBe('Migrated.');
});

test('a rewind of format 2 is not made again, and can be undone', async () => {
  const { runtime } = await open();
  // The checkpoints' files are in the state folder, which the fixture does not have.
  const session = await runtime.openSession('rewound', { cwd: scratch() });
  expect(await session.rewind('two', { id: 'back' })).toMatchObject({ paths: ['notes'], rewoundTurns: ['two'] });
  expect(await session.rewind('back', { files: false })).toMatchObject({ restoredTurns: ['two'] });
});

test('a conversation of format 2 goes on in an empty home', async () => {
  const { store, ...rest } = await place();
  const runtime = await createRuntime({ ...rest, store: await storeAt(store), adapters: [diaryAgent()] });
  onTestFinished(() => runtime.close());
  expect(await say(await runtime.openSession('copied', { env: { HOME: scratch() } }), 'medlar')).toBe('quince medlar');
});
