import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { collect, scratch } from '../support/puppet.js';
import { MAKE, scripted } from '../support/scripted.js';

// The fixture was written in format 1, and its JSON is what that release read from it. Neither may ever change.
const fixture = join(import.meta.dirname, 'fixtures/format-1');
const held = JSON.parse(readFileSync(`${fixture}.json`, 'utf8'));

function open(script) {
  const store = join(scratch(), 'agents.db');
  copyFileSync(`${fixture}.sqlite`, store);
  return scripted(script, { store, sealKey: 'the key of the fixture' });
}

test('every session, request and event of format 1 is read back', async () => {
  const { runtime } = await open([]);
  expect(await runtime.listSessions()).toMatchObject(held.sessions);
  expect(await runtime.listRequests({ status: ['resolved', 'parked'] })).toMatchObject(held.requests);
  for (const [id, events] of Object.entries(held.events)) {
    expect(await collect((await runtime.viewSession(id)).events())).toMatchObject(events);
  }
});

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
    host: { resume: { nativeId: held.sessions.at(-1).nativeId } },
  });
  expect((await (await session.send('Again', { id: 'failed' })).outcome()).error.code).toBe('rate_limit');
  expect((await (await session.turn('typed')).outcome()).output).toEqual({ ok: true });
  expect(await (await session.send('Build')).text()).toBe('Built.');
});

test('a parked request of format 1 can be answered, and its queued turn then runs', async () => {
  const { runtime, agent } = await open([{ ...MAKE, action: { type: 'command', command: 'make install' } }, 'Ran.']);
  await runtime.respond(held.requests.at(-1).id, { type: 'approve' });
  expect(await (await (await runtime.viewSession('waiting')).turn('queued')).text()).toBe('Ran.');
  expect(agent.replies).toEqual([{ type: 'approve' }]);
});
