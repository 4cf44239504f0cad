import { expect, test, vi } from 'vitest';
import { diaryAgent } from '../../support/diary-agent.js';
import { newStore, scratch } from '../../support/puppet.js';
import { outsider } from '../../support/stores.js';
import { served } from './support.js';

test("a client can turn a session's copy off, and cannot turn it on against its agent", async () => {
  const store = newStore();
  vi.stubEnv('HOME', scratch());
  const { api, runtime } = await served(undefined, { store, adapter: { open: diaryAgent().open } });
  expect((await api.post('/sessions', { agent: 'scripted', storeConversation: true })).status).toBe(400);
  const sessions = [await api.start({ storeConversation: false }), await api.start()];
  for (const { id } of sessions) await (await api.prompt(id)).until('turn.completed');
  await runtime.close();
  const copied = await (await outsider(store))('select id from sessions join conversations on session_key = key');
  expect(copied).toEqual([{ id: sessions[1].id }]);
});

test("a chat's first message gives its session the options that it has, as a start does", async () => {
  const store = newStore();
  vi.stubEnv('HOME', scratch());
  const { api, runtime } = await served(undefined, { store, adapter: { open: diaryAgent().open } });
  const messages = [{ id: 'm', role: 'user', parts: [{ type: 'text', text: 'Go' }] }];
  const chat = async (body) => (await api.send('POST', '/chat', { agent: 'scripted', messages, ...body })).text();
  await chat({ id: 'private', storeConversation: false, checkpoints: true, onUsageLimit: 'wait' });
  await chat({ id: 'plain' });
  await runtime.close();
  const query = await outsider(store);
  expect(await query('select thread_id from sessions join conversations on session_key = key')).toEqual([
    { thread_id: 'plain' },
  ]);
  const [{ options }] = await query("select options from sessions where thread_id = 'private'");
  expect(JSON.parse(options)).toMatchObject({ checkpoints: true, onUsageLimit: 'wait' });
});
